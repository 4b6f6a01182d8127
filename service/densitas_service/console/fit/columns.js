// The table that shows how each column of a file is read, and lets the user change that.

import { box, element, isolated, link, replace, select, table } from "../lib/dom.js";
import { IGNORED_BY_KINDS, valuesOf, whyLeftOut } from "../lib/reading.js";

const MANY_COLUMNS = 8; // past which it is quicker to leave all out, and pick a few

// The modelled columns that come from the table's column `name`: itself, or a timestamp's hour and weekday.
const modelledAs = (preview, name) => preview.columns.filter((column) => (column.timestamp ?? column.name) === name);

// Spell out in the draft's options the kinds that its `like` gave to a preview. `leftOutBefore` gets the columns that
// the earlier model left out unasked.
export function inheritKinds(draft, { columns, ignored_columns: ignored }) {
  const leftOut = ignored.filter(({ reason }) => reason === IGNORED_BY_KINDS).map(({ name }) => name);
  draft.leftOutBefore = leftOut.filter((name) => draft.like.options.kinds[name] !== "ignore");
  draft.options.kinds = Object.fromEntries([
    ...columns.map(({ name, levels }) => [name, levels ? "category" : "number"]),
    ...leftOut.map((name) => [name, "ignore"]),
  ]);
}

// How `model` read those of its table's columns that are among `names`.
export function narrowed(model, names) {
  const isNamed = (column) => names.includes(column.timestamp ?? column.name);
  return { columns: model.columns.filter(isNamed), ignored_columns: model.ignored_columns.filter(isNamed) };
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
  if (!parts.length) return element("span", { className: "quiet" }, `Left out (${whyLeftOut(reason)})`);
  return parts.map((part) => box("", part.timestamp && [isolated(part.name), ", "], valuesOf(part)));
}

// One column's menu and description, which `show(preview)` brings up to date.
function columnRow(name, onchoose) {
  const kinds = [
    ["number", "Number"],
    ["category", "Category"],
    ["ignore", "Leave out"],
  ];
  const menu = select(kinds, { ariaLabel: `Kind of ${name}`, onchange: () => onchoose(menu.value) });
  const values = element("td");
  function show(preview) {
    const [first] = modelledAs(preview, name);
    menu.options[0].text = first?.timestamp || first?.kind === "time" ? "Time" : "Number";
    menu.options[1].text = first?.timestamp ? "Hour, weekday" : "Category";
    menu.value = !first ? "ignore" : first.levels ? "category" : "number";
    replace(values, howRead(preview, name));
  }
  return { name, menu, values, show };
}

// The table's `node`; `show(preview)`; and `showUnread(names)`, for the columns of a table that has no preview.
// `onedit` is called after each change to `draft.options`.
export function columnChooser(draft, onedit) {
  const node = box("");
  let [shown, rows] = [null, []];

  function choose(chosenRows, kind) {
    for (const { name, menu } of chosenRows) {
      setKind(draft.options, shown, name, kind);
      menu.value = kind;
    }
    onedit();
  }

  function layOut(names) {
    rows = names.map((name, i) => columnRow(name, (kind) => choose([rows[i]], kind)));
    const cells = rows.map(({ name, menu, values }) => [name, menu, values]);
    replace(
      node,
      rows.length > MANY_COLUMNS && link("Leave all out", () => choose(rows, "ignore")),
      table("How each column is read", ["Column", "Kind", "Values"], cells, "words chooser"),
    );
  }

  const isShowing = (names) => JSON.stringify(names) === JSON.stringify(shown?.names);

  // The menus are kept if they can be, since the user may have one open.
  function show(preview) {
    if (!isShowing(preview.names)) layOut(preview.names);
    shown = preview;
    for (const row of rows) row.show(preview);
  }

  function showUnread(names) {
    layOut(names);
    shown = { names, columns: [] };
    for (const { name, menu } of rows) menu.value = draft.options.kinds?.[name] ?? "";
  }

  return { node, show, showUnread, isShowing };
}
