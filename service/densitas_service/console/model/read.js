// The card that says what a model read from its table.

import { fitRequests } from "../fit/draft.js";
import { curl } from "../lib/curl.js";
import { card, isolated, quiet, table } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { notes, rowsRead, valuesOf, whyLeftOut } from "../lib/reading.js";

export function readCard(model) {
  const rows = [
    ...model.columns.map((column) => [column.name, column.kind, valuesOf(column)]),
    ...model.ignored_columns.map(({ name, reason }) => [name, "left out", quiet(whyLeftOut(reason))]),
  ];
  const pointMass = ({ column, value, mass }) => [isolated(column), ` is exactly ${value} in ${percent(mass)} of rows`];
  const request = fitRequests.get(model.id);
  return card(
    "read",
    "What was read",
    quiet(rowsRead(model)),
    table("The table's columns", ["Column", "Kind", "Values"], rows, "words"),
    notes([
      ...model.warnings.map((warning) => ["Warning", warning]),
      ...model.point_masses.map((one) => ["Point mass", pointMass(one)]),
    ]),
    request && curl("models", request),
  );
}
