// Showing that work is under way, what came of it, and why it failed, where the user can see it.

import { byId, element, replace } from "./dom.js";

export const failure = (error) => element("p", { className: "error", role: "alert" }, error.message);

// Show `error` in the notice that stays on screen however the page is scrolled; or with no error, hide that.
export function notify(error) {
  if (error?.name === "AbortError") return;
  byId("notice-text").textContent = error?.message ?? "";
  byId("notice-key").hidden = error?.status !== 401;
  byId("notice").hidden = !error;
}

// A handler that runs `action`, but not while it is running already, and that shows its failure in the notice.
export function once(action) {
  let isRunning = false;
  return async () => {
    if (isRunning) return;
    isRunning = true;
    notify();
    await action().catch(notify);
    isRunning = false;
  };
}

// A place for an answer. It only ever shows the outcome of the latest call to `fill`, and drops the work of the others.
export class Output {
  #work = new AbortController();

  constructor(properties, pageSignal) {
    this.node = element("div", { className: "output", ariaLive: "polite", ...properties });
    pageSignal.addEventListener("abort", () => this.#work.abort());
  }

  show(...content) {
    this.#work.abort();
    this.node.ariaBusy = "false";
    replace(this.node, content);
  }

  // Show what `produce(signal)` makes, or why it failed. With `reveal`, scroll to it.
  async fill(produce, { reveal = false } = {}) {
    this.show();
    const { signal } = (this.#work = new AbortController());
    this.node.ariaBusy = "true";
    const content = await produce(signal).catch(failure);
    if (signal.aborted) return;
    this.show(content);
    if (reveal) this.node.scrollIntoView({ block: "nearest" });
  }
}
