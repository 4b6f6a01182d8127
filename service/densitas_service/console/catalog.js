// The list of models: searchable, as long as the user likes, and kept current.

import { differences } from "./differences.js";
import { callForJson, withQuery } from "./lib/api.js";
import { afterPause, byId, element, replace } from "./lib/dom.js";
import { notify } from "./lib/feedback.js";
import { counted, isWorking, moment, titleOf } from "./lib/format.js";

const PAGE = 12; // models shown at first, and added by each "Show more"
const LARGEST_PAGE = 1000; // the service's limit
const BUSY_MILLISECONDS = 1000; // between looks while a listed fit is under way
const IDLE_MILLISECONDS = 15_000; // and otherwise, for what other people change

let wanted = PAGE;
let models = [];
let aliases = [];
let openId = null;
let latest = 0;
let timer;

export const listedModel = (id) => models.find((model) => model.id === id);

async function newest(search, background) {
  const found = [];
  let cursor = null;
  do {
    const limit = Math.min(wanted - found.length, LARGEST_PAGE);
    const page = await callForJson(withQuery("models", { limit, cursor, search: search || null }), { background });
    found.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && found.length < wanted);
  return { found, hasMore: Boolean(cursor) };
}

// Against the model of the same name that came before it; or for the first of them, against the next.
function whatDiffers(model) {
  const namesakes = models.filter((other) => titleOf(other) === titleOf(model));
  const place = namesakes.indexOf(model);
  const other = namesakes[place + 1] ?? namesakes[place - 1];
  return other && (differences(model, other).join("; ") || "same columns and options");
}

function entry(model) {
  const line = (className, text) => text && element("span", { className, title: text }, text);
  const pills = [
    model.status !== "ready" && line(`pill ${model.status}`, model.status),
    aliases.filter((alias) => alias.model_id === model.id).map((alias) => line("pill alias", alias.name)),
    Object.entries(model.tags).map((pair) => line("pill", pair.join("="))), // as a search finds them
  ];
  const anchor = element(
    "a",
    { href: `#${model.id}`, ariaCurrent: model.id === openId ? "page" : null },
    line("name", titleOf(model)),
    line("quiet", [moment(model.created_at), model.method, counted(model.rows, "row")].join(" · ")),
    line("differs", whatDiffers(model)),
    element("span", { className: "pills" }, pills),
  );
  return element("li", {}, anchor);
}

function draw() {
  const list = byId("models");
  const none = element("li", { className: "quiet" }, byId("search").value ? "No model matches" : "None yet");
  const fresh = element("ul", {}, models.length ? models.map(entry) : none);
  if (fresh.innerHTML === list.innerHTML) return;
  const focused = list.contains(document.activeElement) && document.activeElement.href;
  replace(list, [...fresh.children]);
  [...list.querySelectorAll("a")].find((anchor) => anchor.href === focused)?.focus({ preventScroll: true });
}

// Fetch the list again. Only a call that is not in the `background` may ask for a key.
async function load(background) {
  const mine = ++latest;
  clearTimeout(timer);
  try {
    const { found, hasMore } = await newest(byId("search").value.trim(), background);
    const { items } = await callForJson("aliases", { background });
    if (mine !== latest) return;
    [models, aliases] = [found, items];
    byId("more").hidden = !hasMore;
    draw();
  } finally {
    const delay = models.some(isWorking) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS;
    if (mine === latest) timer = setTimeout(() => document.hidden || refreshList(), delay);
  }
}

export const loadList = () => load(false);

// A failure goes unreported, since the user did not ask for this, and the next look will try again.
export const refreshList = () => load(true).catch(() => {});

export function markOpen(id) {
  openId = id;
  if (models.length) draw();
}

export function watchList() {
  byId("search").oninput = afterPause(() => {
    wanted = PAGE;
    loadList().catch(notify);
  });
  byId("more").onclick = async () => {
    const firstNew = models.length;
    wanted = firstNew + PAGE;
    await loadList().catch(notify);
    byId("models").querySelectorAll("a")[firstNew]?.focus();
  };
  document.addEventListener("visibilitychange", () => document.hidden || refreshList());
}
