// The card that asks a model about one typed row. The questions share the row, and an edit takes the answer away.

import { AS_CSV, callForBlob, callForJson } from "../lib/api.js";
import { curl } from "../lib/curl.js";
import { box, card, element, field, form, link, quiet, select, switcher } from "../lib/dom.js";
import { Output, once } from "../lib/feedback.js";
import { save, stem } from "../lib/files.js";
import { titleOf } from "../lib/format.js";
import { cellControl, columnChoices } from "./cells.js";
import { QUESTIONS } from "./questions.js";

const ROWS_DOWNLOADED = 1000;

export function askCard(model, signal) {
  const controls = new Map(model.columns.map((column) => [column.name, cellControl(column)]));
  const fields = new Map([...controls].map(([name, { nodes }]) => [name, field(name, nodes)]));
  const target = select(columnChoices(model.columns), { onchange: () => arrange() });
  const targetField = field("Column to predict", target);
  const [hint, answer] = [quiet(), new Output({ id: "answer" }, signal)];
  let question;

  function download(path, json) {
    const count = element("input", { type: "number", min: 1, required: true, value: ROWS_DOWNLOADED });
    const fetchRows = once(async () => {
      const rows = await callForBlob(path, { json: { ...json, n: count.valueAsNumber }, headers: AS_CSV });
      save(rows, `${stem(titleOf(model))}-samples.csv`);
    });
    return form(fetchRows, { className: "row" }, field("Rows", count), element("button", {}, "Download samples"));
  }

  function ask({ reveal }) {
    const row = Object.fromEntries([...controls].map(([name, control]) => [name, control.get()]));
    const inputs = {
      model,
      row,
      filled: [...controls.keys()].filter((name) => row[name] !== null),
      target: target.value,
    };
    const { route, lacks, body, show, hasDownload } = question;
    const lacking = body && (query.checkValidity() ? lacks?.(inputs) : "A field holds something that is not a value.");
    if (lacking) return answer.show(quiet(lacking));
    const [path, json] = [`models/${model.id}/${route}`, body?.(inputs)];
    const produce = async (signal) => {
      const result = await callForJson(path, { json, signal });
      return [show(result, inputs), hasDownload && download(path, json), curl(path, { json })];
    };
    answer.fill(produce, { reveal });
  }

  function arrange() {
    hint.textContent = question.hint;
    query.hidden = !question.body;
    targetField.hidden = !question.hasTarget;
    for (const [name, node] of fields) node.hidden = Boolean(question.hasTarget) && name === target.value;
    ask({ reveal: false });
  }

  const setRow = (valueOf) => {
    for (const [name, control] of controls) control.set(valueOf(name));
    ask({ reveal: false });
  };
  const drawRow = once(async () => {
    const { columns, samples } = await callForJson(`models/${model.id}/sample`, { json: { n: 1 }, signal });
    setRow((name) => samples[0][columns.indexOf(name)]);
  });

  const query = form(
    () => ask({ reveal: true }),
    { oninput: () => answer.show() },
    targetField,
    box("fields", [...fields.values()]),
    box(
      "row",
      element("button", { className: "primary" }, "Ask"),
      link("Draw a row", drawRow),
      link("Clear", () => setRow(() => null)),
    ),
  );
  const chips = switcher("Question", Object.keys(QUESTIONS), (name) => {
    question = QUESTIONS[name];
    arrange();
  });
  chips.press("Density");
  return card("ask", "Ask", chips, hint, query, answer.node);
}
