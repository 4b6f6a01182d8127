// How a table was read, in words: for a preview and for a fitted model alike.

import { element } from "./dom.js";
import { counted, inUnits, listed, percent } from "./format.js";

const LEVELS_NAMED = 4;
export const IGNORED_BY_KINDS = "ignored by `kinds`";
const BY_CHOICE = [IGNORED_BY_KINDS, "not named in `columns`"];

export function rowsRead({ rows, rows_dropped: dropped }) {
  return `${counted(rows, "row")} used${dropped ? `, ${dropped.toLocaleString("en")} dropped` : ""}`;
}

export function valuesOf(column) {
  const blanks = column.missing ? `; ${percent(column.missing)} blank` : "";
  if (column.levels)
    return `${counted(column.levels.length, "level")}: ${listed(column.levels, LEVELS_NAMED)}${blanks}`;
  const [min, max, mean] = [column.min, column.max, column.mean].map((value) => inUnits(column, value));
  return `${min} to ${max}, mean ${mean}${column.unit ? ` (${column.unit})` : ""}${blanks}`;
}

// Why a column was left out, less the advice about options, which the page's own controls stand in for.
export const whyLeftOut = (reason) => (BY_CHOICE.includes(reason) ? "by choice" : reason.replace(/; [^;]*`[^;]*$/, ""));

// `entries` holds [kind, text] pairs.
export function notes(entries) {
  const items = entries.map(([kind, text]) => element("li", {}, element("b", {}, kind), " ", text));
  return items.length > 0 && element("ul", { className: "notes" }, items);
}
