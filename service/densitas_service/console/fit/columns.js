// The table that shows how each column of a file is read, and lets the user change that.

import { box, element, isolated, link, select, table } from "../lib/dom.js";
import { IGNORED_BY_KINDS, valuesOf, whyLeftOut } from "../lib/reading.js";

const MANY_COLUMNS = 8; // past which it is quicker to leave all out, and pick a few

// The modelled columns that come from the table's column `name`: itself, or a timestamp's hour and weekday.
const modelledAs = (preview, name) => preview.columns.filter((column) => (column.timestamp ?? column.name) === name);

// The option `kinds` that reads a table as `preview` shows it.
export function kindsIn({ columns, ignored_columns: ignored }) {
  return Object.fromEntries([
    ...columns.map(({ name, levels }) => [name, levels ? "category" : "number"]),
    ...ignored.filter(({ reason }) => reason === IGNORED_BY_KINDS).map(({ name }) => [name, "ignore"]),
  ]);
}

// Write the choice into the options, taking away whatever in them it contradicts.
function setKind(options, preview, name, kind) {
  const own = [name, ...modelledAs(preview, name).map((column) => column.name)];
  const without = (entries) => Object.fromEntries(Object.entries(entries).filter(([key]) => !own.includes(key)));
  options.kinds = { ...without(options.kinds ?? {}), [name]: kind };
  if (options.columns) {
    options.columns = [
      ...options.columns.filter((other) => !own.includes(other)),
      ...(kind === "ignore" ? [] : [name]),
    ];
    if (!options.columns.length) delete options.columns;
  }
  for (const option of ["bounds", "periods"]) {
    if (options[option] && kind !== "number") options[option] = without(options[option]);
  }
}

function howRead(preview, name) {
  const parts = modelledAs(preview, name);
  const reason = preview.ignored_columns.find((column) => column.name === name)?.reason ?? "no values";
  if (!parts.length) return element("span", { className: "quiet" }, `Left out: ${whyLeftOut(reason)}`);
  return parts.map((part) => box("", part.timestamp && [isolated(part.name), ", "], valuesOf(part)));
}

// `onedit` is called after each change to `draft.options`.
export function columnChooser(preview, draft, onedit) {
  const choosers = preview.names.map((name) => {
    const [first] = modelledAs(preview, name);
    const isTime = Boolean(first?.timestamp) || first?.kind === "time";
    const kinds = [
      ["number", isTime ? "Time" : "Number"],
      ["category", first?.timestamp ? "Hour, weekday" : "Category"],
      ["ignore", "Leave out"],
    ];
    const value = !first ? "ignore" : first.levels ? "category" : "number";
    const onchange = ({ target }) => {
      setKind(draft.options, preview, name, target.value);
      onedit();
    };
    return select(kinds, { value, ariaLabel: `Kind of ${name}`, onchange });
  });
  const leaveAllOut = () => {
    for (const name of preview.names) setKind(draft.options, preview, name, "ignore");
    for (const chooser of choosers) chooser.value = "ignore";
    onedit();
  };
  const rows = preview.names.map((name, i) => [name, choosers[i], howRead(preview, name)]);
  return [
    table("How each column is read", ["Column", "Kind", "Values"], rows, "words chooser"),
    rows.length > MANY_COLUMNS && link("Leave all out", leaveAllOut, { ariaLabel: "Leave all out" }),
  ];
}
