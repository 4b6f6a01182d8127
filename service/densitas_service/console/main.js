// The page: sending a file, listing the models, and following the one that the address names.

import { askForKey, call, callForJson, curl } from "./api.js";
import { byId, element, save } from "./dom.js";
import { showQuestions } from "./questions.js";
import { showComparison, showDensity, showRead, showStatus, title } from "./report.js";

const fitLines = new Map(); // the curl line of each model that this page fitted
let file = null;
let visit = 0;

const shownId = () => location.hash.slice(1);
const shownPath = () => `models/${encodeURIComponent(shownId())}`;

// An event handler that runs `action`, and shows its failure.
function reporting(action, place = "page-error") {
  return async (event) => {
    event?.preventDefault();
    byId(place).textContent = "";
    await action().catch((error) => (byId(place).textContent = error.message));
  };
}

const fit = reporting(async () => {
  const query = new URLSearchParams(byId("method").value === "auto" ? {} : { method: byId("method").value });
  for (const line of byId("options").value.split("\n")) {
    const [name, ...value] = line.split("=");
    if (line.trim()) query.append(name.trim(), value.join("=").trim());
  }
  const path = query.size ? `models?${query}` : "models";
  const button = Object.assign(byId("refit"), { disabled: true, textContent: "Reading…" });
  try {
    // The service knows a format by its bytes. A browser's label for it is often wrong.
    const headers = { "Content-Type": "application/octet-stream" };
    const sent = file;
    const model = await callForJson(path, { method: "POST", body: sent, headers });
    fitLines.set(model.id, curl(path, { file: sent.name }));
    location.hash = model.id;
  } finally {
    Object.assign(button, { disabled: false, textContent: "Fit again" });
  }
}, "fit-error");

function choose(chosen) {
  if (!chosen) return;
  file = chosen;
  byId("file-name").textContent = file.name;
  fit();
}

async function listModels() {
  const { items } = await callForJson("models?limit=12");
  const entries = items.map((model) => {
    const facts = [model.method, `${model.rows.toLocaleString("en")} rows`, model.status].join(" · ");
    const link = element("a", { href: `#${model.id}`, ariaCurrent: String(model.id === shownId()) });
    link.append(element("span", {}, title(model)), element("span", { className: "quiet" }, facts));
    return element("li", {}, link);
  });
  byId("models").replaceChildren(...(entries.length ? entries : [element("li", { className: "quiet" }, "None yet")]));
}

async function follow() {
  const mine = ++visit;
  const path = shownPath();
  byId("welcome").hidden = Boolean(shownId());
  byId("model").hidden = true;
  await listModels();
  if (!shownId() || mine !== visit) return;

  let model = await callForJson(path);
  if (mine !== visit) return;
  showRead(model, fitLines.get(model.id));
  showStatus(model);
  byId("model").hidden = false;
  while (["queued", "running"].includes(model.status)) {
    const before = model.status;
    model = await callForJson(path, { headers: { Prefer: "wait=0.4" } }).catch(async (error) => {
      if (error.status < 500) throw error;
      await new Promise((resolve) => setTimeout(resolve, 1000)); // a fit outlives a restart of the service
      return { ...model, progress: { ...model.progress, stage: "waiting for the service" } };
    });
    if (mine !== visit) return;
    showStatus(model);
    if (model.status !== before) listModels().catch(() => {}); // the loop itself reports a lost service
  }
  if (model.status === "ready") {
    showRead(model, fitLines.get(model.id));
    showDensity(model);
    showComparison(model);
    showQuestions(model);
  }
}

byId("fit").onsubmit = fit;
byId("file").onchange = ({ target }) => {
  choose(target.files[0]);
  target.value = ""; // so that choosing the same file again counts as a change
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  choose(event.dataTransfer.files[0]);
};

byId("change-key").onclick = reporting(() => askForKey().then(follow));
byId("cancel").onclick = reporting(() => call(`${shownPath()}/cancel`, { method: "POST" }));
byId("download").onclick = reporting(async () => {
  save(await (await call(`${shownPath()}/artifact`)).blob(), `${shownId()}.joblib`);
});
byId("delete").onclick = reporting(async () => {
  if (!confirm("Delete this model and its data?")) return;
  await call(shownPath(), { method: "DELETE" });
  location.hash = "";
});

window.onhashchange = reporting(follow);
window.onhashchange();
