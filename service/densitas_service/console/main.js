// The page: it shows the view that the address names, beside the list of models.

import { loadList, markOpen, watchList } from "./catalog.js";
import { draftView, startDraft } from "./fit/draft.js";
import { byId, replace } from "./lib/dom.js";
import { notify } from "./lib/feedback.js";
import { filePicker, takesDrops, watchDrops } from "./lib/files.js";
import { askForKey } from "./lib/key.js";
import { modelView } from "./model/page.js";
import { DRAFT, place } from "./navigation.js";

const welcome = byId("welcome");
let visit = new AbortController(); // aborted when its view is left, which ends that view's calls

async function showView() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const main = byId("view");
  notify();
  markOpen(place());
  document.title = "densitas";
  const hadView = !welcome.isConnected;
  replace(main, !place() && welcome);
  if (!place()) return hadView && welcome.querySelector("h1").focus({ preventScroll: true });
  const view = place() === DRAFT ? draftView(signal) : await modelView(place(), signal);
  if (signal.aborted) return;
  replace(main, view);
  main.querySelector("h1").focus({ preventScroll: true });
  main.scrollIntoView(); // on a phone, it lies under the list
}

async function changeKey() {
  if (await askForKey()) start();
}

function start() {
  Promise.all([showView(), loadList()]).catch(notify);
}

const newModel = (file) => startDraft({ file });
byId("new").append(
  filePicker("New model", "Drop or choose a table: CSV, Excel, Parquet, JSON, Arrow or NumPy", newModel),
);
takesDrops(document.body, newModel);
watchDrops();
watchList();
byId("change-key").onclick = byId("notice-key").onclick = changeKey;
byId("notice-close").onclick = () => notify();
byId("skip").onclick = () => byId("view").querySelector("h1")?.focus();
window.onhashchange = start;
start();
