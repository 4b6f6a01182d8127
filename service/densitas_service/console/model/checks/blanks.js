// A file with its blanks filled in.

import { element, marked, quiet, table, tick } from "../../lib/dom.js";
import { counted, inUnits } from "../../lib/format.js";
import { ROWS_SHOWN, askRowByRow, sameName, verdict } from "./parts.js";

const SEED = 0; // so that the same file gets the same draws

// The answer has each cell as it was sent and as it was filled, but does not say which were blank. In a column of
// numbers, a mark such as NA is blank too; among words it is a level.
function wasBlank(model, column, text = "") {
  const isMark = (model.options.missing ?? []).some(
    (mark) => String(mark) === text.trim() || mark === parseFloat(text),
  );
  const isWritten = column.timestamp || ["number", "time"].includes(column.kind) ? /\p{Nd}/u : /\S/;
  return isMark || !isWritten.test(text);
}

export function blanks(model, rerun) {
  const draws = element("input", { type: "checkbox", onchange: rerun });

  async function run(file, signal) {
    const options = { seed: draws.checked ? SEED : null };
    const { headings, rows, download, command } = await askRowByRow(model, "impute", file, options, signal, "filled");
    const sentAt = (name) => headings.findIndex((heading) => sameName(heading, name));
    const places = model.columns
      .map((column) => ({ column, filled: headings.lastIndexOf(`${column.name}_filled`) }))
      .filter(({ filled }) => filled >= 0)
      .map(({ column, filled }) => ({
        column,
        filled,
        sent: sentAt(sentAt(column.name) < 0 && column.timestamp ? column.timestamp : column.name),
      }));
    // A file with no header has the model's columns in order.
    if (places.every(({ sent }) => sent < 0)) places.forEach((place, i) => (place.sent = i));

    const lines = [];
    let [number, rowsFilled, cellsFilled] = [0, 0, 0];
    for (const cells of rows) {
      number++;
      const blank = places.filter(({ column, sent }) => wasBlank(model, column, cells[sent]));
      cellsFilled += blank.length;
      if (!blank.length || ++rowsFilled > ROWS_SHOWN) continue;
      const shown = (place) => {
        const { column, filled } = place;
        const value = column.levels ? cells[filled] : inUnits(column, Number(cells[filled]));
        return blank.includes(place) ? marked(value, "Filled in") : value;
      };
      lines.push([String(number), ...places.map(shown)]);
    }
    if (!cellsFilled) return verdict("The file has no blank in the model's columns");
    return [
      verdict(`${counted(cellsFilled, "blank")} filled, in ${counted(rowsFilled, "row")}`, download),
      rowsFilled > ROWS_SHOWN && quiet(`The first ${ROWS_SHOWN} of those rows are shown.`),
      table("The rows that had blanks", ["Row", ...places.map(({ column }) => column.name)], lines, "rows"),
      command,
    ];
  }

  const hint = "Fill each blank with its median or likeliest level, given the rest of its row.";
  return { hint, controls: tick("Draw the values at random instead, which keeps their spread", draws), run };
}
