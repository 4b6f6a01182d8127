// The questions that can be asked about one typed row.
//
// Each is sent to its `route`. `body` makes the request from `row`, which has a value or null under each column's name,
// and from `filled`, the names that have a value. `lacks` says what must be typed first. `show` presents the answer.

import { element, table } from "../lib/dom.js";
import { figure, inUnits, percent } from "../lib/format.js";
import { columnNamed } from "./cells.js";

const PROBABILITIES = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99];
const OUTLIER_RATE = 0.01;
const ROWS_DRAWN = 5;
const LIKELIEST_LEVELS = 8;

const answer = (headings, rows) => table("The answer", headings, rows);
const picked = (row, names) => Object.fromEntries(names.map((name) => [name, row[name]]));
const needsACell = ({ filled }) => !filled.length && "Fill in a field or more, or draw a row.";
const cells = (model, names, row) => row.map((value, i) => inUnits(columnNamed(model, names[i]), value));

function showLevels({ levels, level_probabilities: [probabilities] }, target) {
  const ranked = levels.map((level, i) => [level, probabilities[i]]).sort((a, b) => b[1] - a[1]);
  const rows = ranked.slice(0, LIKELIEST_LEVELS).map(([level, probability]) => [level, percent(probability)]);
  return answer([target, "Probability"], rows);
}

export const QUESTIONS = {
  Density: {
    route: "density",
    hint: "How likely is this row? A blank field is averaged over.",
    lacks: needsACell,
    body: ({ row, filled }) => ({ points: [picked(row, filled)], columns: filled }),
    show: ({ density, log_density }) =>
      answer(["Density", "Log-density"], [[figure(density[0]), figure(log_density[0])]]),
  },
  Outlier: {
    route: "outliers",
    hint: "Is this row strange, and in which cells? To check many rows, drop their file here.",
    lacks: needsACell,
    body: ({ row }) => ({ points: [row], rate: OUTLIER_RATE }),
    show({ is_outlier: [isFlagged], p_value: [p], strange_columns: [blamed] }) {
      const verdict = isFlagged ? element("mark", {}, "An outlier") : "Ordinary";
      const headings = [`Verdict at ${percent(OUTLIER_RATE)}`, "p-value", "Cells to blame"];
      return answer(headings, [[verdict, figure(p, 3), blamed.join(", ") || "–"]]);
    },
  },
  Predict: {
    route: "predict",
    hint: "The distribution of one column, given the fields that are filled in.",
    hasTarget: true,
    body: ({ row, target }) => ({ points: [{ ...row, [target]: null }], column: target, probabilities: PROBABILITIES }),
    show(prediction, { model, target }) {
      if (prediction.levels) return showLevels(prediction, target);
      const quantiles = prediction.quantiles[0].map((value) => inUnits(columnNamed(model, target), value));
      return answer(["Quantile", ...PROBABILITIES.map(percent)], [[target, ...quantiles]]);
    },
  },
  Sample: {
    route: "sample",
    hint: "Draw new rows. A field that is filled in is held fixed.",
    hasDownload: true,
    lacks: ({ model, filled }) => filled.length === model.columns.length && "Clear the fields that are to be drawn.",
    body: ({ row, filled }) => ({ n: ROWS_DRAWN, ...(filled.length && { given: picked(row, filled) }) }),
    show: ({ columns, samples }, { model }) =>
      answer(
        columns,
        samples.map((row) => cells(model, columns, row)),
      ),
  },
  Modes: {
    route: "modes",
    hint: "The peaks of the density, and the share of the probability around each.",
    show: ({ columns, modes }, { model }) =>
      answer(
        ["Share", "Density", ...columns],
        modes.map(({ point, density, mass }) => [percent(mass), figure(density), ...cells(model, columns, point)]),
      ),
  },
};
