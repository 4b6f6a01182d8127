// The form that asks a question of a ready model.

import { callForJson, curl } from "./api.js";
import { byId, chip, commandLine, element, figure, fill, inUnits, table } from "./dom.js";

const PROBABILITIES = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99];

const conditional = (pairs) => (pairs.length ? { given: Object.fromEntries(pairs) } : {});
const named = (model, name) => model.columns.find((column) => column.name === name);

// `body` makes the request from the filled fields, as [column, value] pairs. `show` makes a table of the answer.
const QUESTIONS = {
  density: {
    hint: "How likely is this row? Clear a field to average over that column.",
    prefilled: true,
    body: (model, pairs) => ({
      points: [pairs.map(([, value]) => value)],
      ...(pairs.length < model.columns.length && { columns: pairs.map(([name]) => name) }),
    }),
    show: (model, answer) => table(["Density", "Log-density"], [[figure(answer.density[0]), figure(answer.log_density[0])]]),
  },
  outliers: {
    hint: "Is this row strange, and in which columns?",
    prefilled: true,
    required: true,
    body: (model, pairs) => ({ points: [pairs.map(([, value]) => value)], rate: 0.01 }),
    show(model, { is_outlier: [flagged], p_value: [p], strange_columns: [blamed] }) {
      const row = [flagged ? "An outlier" : "Ordinary", figure(p, 2), blamed.join(", ") || "–"];
      return table(["Verdict at 1%", "p-value", "Strange columns"], [row]);
    },
  },
  quantile: {
    hint: "The quantiles of one column. Fill in others to hold them fixed.",
    targeted: true,
    body: (model, pairs, target) => ({ probabilities: PROBABILITIES, columns: [target], ...conditional(pairs) }),
    show: (model, { quantiles }, target) =>
      table(
        ["", ...PROBABILITIES.map((p) => `${figure(100 * p)}%`)],
        [[target, ...quantiles.map((value) => inUnits(named(model, target), value))]],
      ),
  },
  sample: {
    hint: "Draw new rows. Fill in a field to hold that column fixed.",
    body: (model, pairs) => ({ n: 5, ...conditional(pairs) }),
    show: (model, { columns, samples }) =>
      table(columns, samples.map((row) => row.map((value, i) => inUnits(named(model, columns[i]), value)))),
  },
  modes: {
    hint: "The peaks of the density, and the share of the probability around each.",
    show: (model, { columns, modes }) =>
      table(
        [...columns, "Density", "Share"],
        modes.map(({ point, density, mass }) => [
          ...point.map((value, i) => inUnits(model.columns[i], value)),
          figure(density),
          `${Math.round(100 * mass)}%`,
        ]),
      ),
  },
};

function field(column, { prefilled, required = false }) {
  const kind = column.kind === "time" ? { type: "datetime-local", step: 1 } : { type: "number", step: "any" };
  return element("input", { ...kind, required, value: prefilled ? inUnits(column, column.mean) : "" });
}

function showForm(model, name) {
  const question = QUESTIONS[name];
  const columns = question.body ? model.columns : [];
  const inputs = columns.map((column) => field(column, question));
  const labels = columns.map((column, i) => element("label", {}, column.name, inputs[i]));
  const target = element("select", {}, ...columns.map((column) => new Option(column.name, column.name)));
  if (question.targeted) {
    target.onchange = () => labels.forEach((label, i) => (label.hidden = i === target.selectedIndex));
    target.onchange();
  }
  byId("hint").textContent = question.hint;
  byId("fields").replaceChildren(...(question.targeted ? [element("label", {}, "Quantiles of", target)] : []), ...labels);

  const ask = (event) => {
    event?.preventDefault();
    const pairs = columns
      .map((column, i) => [column.name, inputs[i].valueAsNumber / (column.kind === "time" ? 1000 : 1)])
      .filter(([, value], i) => !Number.isNaN(value) && !labels[i].hidden);
    const [path, asked] = [`models/${model.id}/${name}`, target.value];
    const json = question.body?.(model, pairs, asked);
    byId("query-curl").replaceChildren(commandLine(curl(path, { json })));
    const request = json && { method: "POST", json };
    fill(byId("answer"), async () => question.show(model, await callForJson(path, request), asked));
  };
  byId("query").onsubmit = ask;
  byId("answer").replaceChildren();
  ask();
}

export function showQuestions(model) {
  const choose = (chosen) => {
    for (const button of chips) button.ariaPressed = String(button.textContent === chosen);
    showForm(model, chosen);
  };
  const chips = Object.keys(QUESTIONS).map((name) => chip(name, false, () => choose(name)));
  byId("questions").replaceChildren(...chips);
  choose("density");
}
