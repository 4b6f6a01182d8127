// A file with its blanks filled in.

import { element, marked, quiet, table, tick } from "../../lib/dom.js";
import { counted, inUnits } from "../../lib/format.js";
import { ROWS_SHOWN, asNumber, askRowByRow, namesIn, placeOf, verdict } from "./parts.js";

const SEED = 0; // so that the same file gets the same draws

// Each of the model's columns that the answer has, with its place. They come in order, just before the place `end`.
function placesOf(model, headings, end) {
  const places = [];
  for (const column of model.columns.toReversed()) {
    if (placeOf(column.name, headings.slice(0, end)) === end - 1) places.unshift({ column, filled: --end });
  }
  return places;
}

export function blanks(model, rerun) {
  const draws = element("input", { type: "checkbox", onchange: rerun });

  async function run(file, signal) {
    const options = { seed: draws.checked ? SEED : null };
    const { headings, rows, download, command } = await askRowByRow(model, "impute", file, options, signal, "filled");
    const list = placeOf("filled_columns", headings);
    const places = placesOf(model, headings, list);

    const lines = [];
    let [number, rowsFilled, cellsFilled] = [0, 0, 0];
    for (const cells of rows) {
      number++;
      const blank = namesIn(model, cells[list]);
      cellsFilled += blank.length;
      if (!blank.length || ++rowsFilled > ROWS_SHOWN) continue;
      const shown = ({ column, filled }) => {
        const value = column.levels ? cells[filled] : inUnits(column, asNumber(cells[filled]));
        return blank.includes(column.name) ? marked(value, "Filled in") : value;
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
