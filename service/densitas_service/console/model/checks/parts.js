// What several checks share.

import { AS_CSV, callForBlob } from "../../lib/api.js";
import { csvRows } from "../../lib/csv.js";
import { curl } from "../../lib/curl.js";
import { button, element, select } from "../../lib/dom.js";
import { save, stem } from "../../lib/files.js";

export const ROWS_SHOWN = 50; // the download has them all

const RATES = [
  ["0.001", "0.1%"],
  ["0.01", "1%"],
  ["0.05", "5%"],
];

export const rateControl = (onchange) => select(RATES, { value: "0.01", onchange });

// Whether a file's heading names this column, as the service matches them.
export const sameName = (heading, name) => heading.trim().toLowerCase() === name.trim().toLowerCase();

// The place of the answer's column `name` among `headings`, or -1. Where the file has that name too, as it does if it is
// an earlier answer, the service adds an ending to the answer's.
export const placeOf = (name, headings) =>
  headings.findLastIndex(
    (heading) => heading.startsWith(name) && /^(_answer|_filled)*$/.test(heading.slice(name.length)),
  );

// The names in the answer's "a|b". A name may hold that bar itself, so the model's own names are looked for first.
export function namesIn(model, text) {
  const isListed = (name) => name.includes("|") && `|${text}|`.includes(`|${name}|`);
  const withBars = model.columns.map(({ name }) => name).filter(isListed);
  const rest = withBars.reduce((left, name) => left.replace(name, ""), text);
  return [...withBars, ...rest.split("|").filter(Boolean)];
}

// A number in the answer, or null for "nan" and "inf".
export const asNumber = (text) => (Number.isFinite(parseFloat(text)) ? Number(text) : null);

export const verdict = (text, ...beside) => element("header", {}, element("p", { className: "verdict" }, text), beside);

// Ask `route` about each row of `file`. Resolves to the answer's `headings` and an iterator of its `rows`, in which the
// file's own cells come first; a button to `download` it all, under a name that ends in `suffix`; and the `command`.
export async function askRowByRow(model, route, file, options, signal, suffix = route) {
  const path = `models/${model.id}/${route}`;
  const request = { file, options: { ...options, with_input: true }, headers: AS_CSV };
  const csv = await callForBlob(path, { ...request, signal });
  const rows = csvRows(await csv.text());
  const download = button("Download CSV", () => save(csv, `${stem(file.name)}-${suffix}.csv`));
  return { headings: rows.next().value, rows, download, command: curl(path, request) };
}
