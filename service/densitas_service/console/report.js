// What is shown of a model: its status, what was read, its picture, and how the candidates compare.

import { call, callForJson } from "./api.js";
import { byId, chip, commandLine, element, failure, figure, fill, inUnits, save, table } from "./dom.js";

const PLOTTED_AT_FIRST = 4;
const CANDIDATES_SHOWN = 8;

const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export function title({ columns }) {
  const names = columns.slice(0, 3).map((column) => column.name);
  return names.join(", ") + (columns.length > 3 ? ` and ${columns.length - 3} more` : "");
}

function settings(params) {
  return Object.entries(params)
    .filter(([, value]) => typeof value !== "object" && ![false, "auto", "rkhs"].includes(value))
    .map(([name, value]) => (value === true ? name : `${name} ${typeof value === "number" ? figure(value, 3) : value}`))
    .join(", ");
}

export function showStatus(model) {
  const working = ["queued", "running"].includes(model.status);
  byId("title").textContent = title(model);
  Object.assign(byId("status"), { textContent: model.status, className: `pill ${model.status}` });
  byId("subtitle").textContent = [model.id, model.method, settings(model.params)].filter(Boolean).join(" · ");
  byId("model-error").textContent = model.error ?? "";
  const [bar, stage] = byId("progress").children;
  bar.value = model.progress.fraction;
  stage.textContent = model.progress.stage;
  for (const id of ["progress", "cancel"]) byId(id).hidden = !working;
  for (const id of ["density", "ask", "comparison", "download"]) byId(id).hidden = model.status !== "ready";
}

export function showRead(model, fitLine) {
  const [used, dropped] = [model.rows, model.rows_dropped].map((count) => count.toLocaleString("en"));
  byId("rows").textContent = `${used} rows used, ${dropped} dropped`;
  const statistics = model.columns.map((column) => [
    column.name,
    ...[column.min, column.mean, column.max].map((value) => inUnits(column, value)),
  ]);
  byId("columns").replaceChildren(table(["Column", "Min", "Mean", "Max"], statistics));
  const notes = [
    ...model.ignored_columns.map(({ name, reason }) => ["Left out", `${name}: ${reason}`]),
    ...model.point_masses.map(({ column, value, mass }) => ["Point mass", `${percent(mass)} of ${column} at ${value}`]),
    ...model.warnings.map((warning) => ["Warning", warning]),
  ];
  byId("notes").replaceChildren(...notes.map(([kind, text]) => element("li", {}, element("b", {}, kind), text)));
  byId("fit-curl").replaceChildren(...(fitLine ? [commandLine(fitLine)] : []));
  byId("fit-curl").hidden = !fitLine;
}

const plot = async (model, query) => (await call(`models/${model.id}/plot?${new URLSearchParams(query)}`)).blob();

async function picture(model, query, alt) {
  const src = URL.createObjectURL(await plot(model, query));
  return element("img", { src, alt, onload: () => URL.revokeObjectURL(src) });
}

export function showDensity(model) {
  const names = model.columns.map((column) => column.name);
  let chosen = names.slice(0, PLOTTED_AT_FIRST);
  const query = () => ({ columns: JSON.stringify(chosen) });
  const draw = () => fill(byId("plot"), () => picture(model, query(), `The density of ${chosen.join(", ")}`));
  const toggle = (name, button) => {
    const next = names.filter((other) => chosen.includes(other) !== (other === name));
    if (!next.length) return;
    chosen = next;
    button.ariaPressed = String(chosen.includes(name));
    draw();
  };
  const chips = names.map((name) => chip(name, chosen.includes(name), ({ target }) => toggle(name, target)));
  byId("plot-columns").replaceChildren(...(names.length > 1 ? chips : []));
  byId("save-svg").onclick = () =>
    plot(model, { ...query(), format: "svg" }).then(
      (blob) => save(blob, `${model.id}.svg`),
      (error) => byId("plot").replaceChildren(failure(error)),
    );
  byId("plot").replaceChildren();
  draw();
}

// Each method's best candidate is always listed, so that the methods can be compared; then those with the most weight.
function candidateTable({ criterion, candidates }) {
  const sign = criterion === "log_likelihood" ? -1 : 1;
  const scored = candidates.filter(({ score }) => score !== null).sort((a, b) => sign * (a.score - b.score));
  const leaders = new Set(new Map(scored.toReversed().map((one) => [one.method, one])).values());
  const claims = scored.toSorted((a, b) => leaders.has(b) - leaders.has(a) || b.weight - a.weight);
  const shown = new Set(claims.slice(0, CANDIDATES_SHOWN));
  const weight = (value) => element("span", { className: "weight" }, element("progress", { value }), percent(value));
  const name = ({ method, params }) =>
    element("span", {}, element("b", {}, method), " ", element("small", {}, settings(params)));
  const rows = scored
    .filter((one) => shown.has(one))
    .map((one) => [name(one), one.score.toFixed(3), weight(one.weight)]);
  const heading = criterion === "log_likelihood" ? "Log‑lik." : "Objective";
  return table([`Candidate (${rows.length} of ${candidates.length})`, heading, "Weight"], rows);
}

export function showComparison(model) {
  const metrics = callForJson(`models/${model.id}/metrics`);
  const search = Object.assign(byId("search"), { open: false, hidden: true });
  for (const id of ["candidates", "held-out", "cv-plot"]) byId(id).replaceChildren();
  search.ontoggle = () => {
    if (search.open) fill(byId("cv-plot"), () => picture(model, { kind: "cv" }, "The cross-validation's results"));
  };
  fill(byId("held-out"), async () => {
    const { log_likelihood: mean } = await metrics;
    return mean === null ? "" : `held-out log-likelihood ${mean.toFixed(3)}`;
  });
  fill(byId("candidates"), async () => {
    const { cv } = await metrics;
    search.hidden = !cv;
    return cv ? candidateTable(cv) : "Every parameter was fixed, so there was nothing to compare.";
  });
}
