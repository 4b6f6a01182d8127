// One column of a file, predicted from each row's other cells.

import { element, field, quiet, select, table } from "../../lib/dom.js";
import { counted, inUnits, percent } from "../../lib/format.js";
import { columnChoices, columnNamed } from "../cells.js";
import { ROWS_SHOWN, asNumber, askRowByRow, placeOf, verdict } from "./parts.js";

const INTERVAL = [0.05, 0.95];

export function predictions(model, rerun) {
  const target = select(columnChoices(model.columns), { onchange: rerun });

  async function run(file, signal) {
    const column = columnNamed(model, target.value);
    const options = { column: column.name, probabilities: column.levels ? null : INTERVAL };
    const { headings, rows, download, command } = await askRowByRow(
      model,
      "predict",
      file,
      options,
      signal,
      "predictions",
    );
    const start = placeOf("prediction", headings);

    // The prediction, and how sure it is: a level's probability, or a number's interval.
    const predicted = (cells) => {
      const under = (heading) => cells[placeOf(heading, headings)];
      if (column.levels) return [cells[start], percent(Number(under(`probability_${cells[start]}`)))];
      const shown = (text) => inUnits(column, asNumber(text));
      return [shown(cells[start]), INTERVAL.map((p) => shown(under(`quantile_${p}`))).join(" to ")];
    };
    const lines = [];
    let total = 0;
    for (const cells of rows) {
      if (++total > ROWS_SHOWN) continue;
      const [prediction, certainty] = predicted(cells);
      lines.push([String(total), element("b", {}, prediction), certainty, ...cells.slice(0, start)]);
    }
    const certainty = column.levels ? "Probability" : `${percent(INTERVAL[1] - INTERVAL[0])} interval`;
    return [
      verdict(`${counted(total, "row")} predicted`, download),
      total > ROWS_SHOWN && quiet(`The first ${ROWS_SHOWN} are shown.`),
      table("The predictions", ["Row", "Prediction", certainty, ...headings.slice(0, start)], lines, "rows"),
      command,
    ];
  }

  return {
    hint: "Predict one column from each row's other cells. The file need not have it.",
    controls: field("Column to predict", target),
    run,
  };
}
