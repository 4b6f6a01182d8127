// A file with its blanks filled in.

import { element, marked, quiet, table, tick } from "../../lib/dom.js";
import { counted, inUnits } from "../../lib/format.js";
import { ROWS_SHOWN, asNumber, askRowByRow, placeOf, sameName, verdict } from "./parts.js";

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

// Where each of the model's columns is, as it was `sent` and as it was `filled`. The filled ones come last, in order.
function placesOf(model, headings) {
  const places = [];
  let own = headings;
  for (const column of model.columns.toReversed()) {
    const filled = placeOf(column.name, own);
    if (filled !== own.length - 1) continue;
    places.unshift({ column, filled });
    own = own.slice(0, filled);
  }
  const find = (name) => own.findIndex((heading) => sameName(heading, name));
  const byName = ({ name, timestamp }) => (find(name) < 0 && timestamp ? find(timestamp) : find(name));
  const hasNames = places.some(({ column }) => byName(column) >= 0); // with none, the columns are the model's, in order
  return places.map((place, i) => ({ ...place, sent: hasNames ? byName(place.column) : i }));
}

export function blanks(model, rerun) {
  const draws = element("input", { type: "checkbox", onchange: rerun });

  async function run(file, signal) {
    const options = { seed: draws.checked ? SEED : null };
    const { headings, rows, download, command } = await askRowByRow(model, "impute", file, options, signal, "filled");
    const places = placesOf(model, headings);

    const lines = [];
    let [number, rowsFilled, cellsFilled] = [0, 0, 0];
    for (const cells of rows) {
      number++;
      const blank = places.filter(({ column, sent }) => wasBlank(model, column, cells[sent]));
      cellsFilled += blank.length;
      if (!blank.length || ++rowsFilled > ROWS_SHOWN) continue;
      const shown = (place) => {
        const { column, filled } = place;
        const value = column.levels ? cells[filled] : inUnits(column, asNumber(cells[filled]));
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
