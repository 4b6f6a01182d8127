// A model's view: its name and status while it is fitted, and then its cards.

import { markOpen, refreshList } from "../catalog.js";
import { fitRequests, startDraft } from "../fit/draft.js";
import { call, callForBlob, callForJson } from "../lib/api.js";
import { box, button, element, quiet, replace, viewHeading } from "../lib/dom.js";
import { failure, notify, once } from "../lib/feedback.js";
import { save, stem, takesDrops } from "../lib/files.js";
import { isWorking, moment, titleOf } from "../lib/format.js";
import { go } from "../navigation.js";
import { aliasesCard } from "./aliases.js";
import { askCard } from "./ask.js";
import { checkCard } from "./check.js";
import { detailsCard } from "./details.js";
import { methodsCard } from "./methods.js";
import { plotCard } from "./plot.js";
import { readCard } from "./read.js";

const WAIT = { Prefer: "wait=0.4" }; // seconds between steps of the progress bar; the fit's end is told at once
const RETRY_MILLISECONDS = 1000;
const MOST_BESIDE_A_FORM = 5; // columns; a picture of more needs the page's whole width

// The fit's next state. It outlives a restart of the service, so a lost service is waited for.
function nextState(model, signal) {
  return callForJson(`models/${model.id}`, { headers: WAIT, signal }).catch(async (error) => {
    if (signal.aborted || error.status < 500) throw error;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    return { ...model, progress: { ...model.progress, stage: "waiting for the service" } };
  });
}

// The view of the model with this id or alias. It keeps itself current until `signal` is aborted.
export async function modelView(name, signal) {
  let model = await callForJson(`models/${encodeURIComponent(name)}`, { signal });
  let deletion = null;
  const path = `models/${model.id}`;
  const title = element("bdi", { id: "title" });
  const status = element("span", { id: "status", role: "status" });
  const [bar, stage] = [element("progress", { max: 1, ariaLabel: "The fit's progress" }), quiet()];
  const progress = element("div", { id: "progress" }, bar, stage);
  const [heading, body] = [viewHeading(title, " ", status), box("stack")];

  const fitAgain = () => startDraft({ like: model, file: fitRequests.get(model.id)?.file });
  const cancel = button(
    "Cancel",
    once(() => call(`${path}/cancel`, { method: "POST" })),
  );
  const saveModel = async () => save(await callForBlob(`${path}/artifact`), `${stem(titleOf(model))}.joblib`);
  const download = button("Download", once(saveModel));
  const remove = async () => {
    if (!confirm(`Delete “${titleOf(model)}” and its data?`)) return;
    await (deletion = call(path, { method: "DELETE" }));
    if (!signal.aborted) go("");
  };
  const actions = box("actions", cancel, button("Fit again", fitAgain), download, button("Delete", once(remove)));
  const subtitle = quiet([model.method, moment(model.created_at), model.id].join(" · "));
  const view = element(
    "article",
    { id: "model" },
    element("header", {}, box("", heading, subtitle), actions),
    progress,
    body,
  );

  function showState(state) {
    model = state;
    title.textContent = titleOf(model);
    document.title = `${titleOf(model)} · densitas`;
    if (status.textContent !== model.status) status.textContent = model.status;
    status.className = `pill ${model.status}`;
    [bar.value, stage.textContent] = [model.progress.fraction, model.progress.stage];
    if (cancel === document.activeElement && !isWorking(model)) heading.focus();
    progress.hidden = cancel.hidden = !isWorking(model);
    download.hidden = model.status !== "ready";
  }

  // Made once, so that what is typed in it outlasts the fit.
  const details = detailsCard(model, (changed) => {
    const { label, tags, expose_rows } = changed;
    showState({ ...model, label, tags, expose_rows });
    refreshList();
  });

  function showCards() {
    const focused = document.activeElement;
    if (model.status === "ready") {
      const check = checkCard(model, signal);
      const top = box(
        model.columns.length > MOST_BESIDE_A_FORM ? "stack" : "cards plot-first",
        plotCard(model, signal),
        askCard(model, signal),
      );
      const left = box("stack", readCard(model), details);
      replace(
        body,
        top,
        check,
        box("cards", left, box("stack", methodsCard(model, signal), aliasesCard(model, signal))),
      );
      takesDrops(view, check.takeFile);
    } else {
      replace(body, model.error && failure(new Error(model.error)), box("cards", readCard(model), details));
    }
    if (details.contains(focused)) focused.focus();
  }

  async function follow() {
    while (isWorking(model)) showState(await nextState(model, signal));
    showCards();
    refreshList();
  }

  markOpen(model.id);
  showState(model);
  showCards();
  // Deleting a fit makes the call that follows it fail, and that is no error.
  if (isWorking(model)) follow().catch((error) => (error.status === 404 && deletion) || notify(error));
  return view;
}
