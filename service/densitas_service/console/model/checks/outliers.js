// A file's strangest rows, with the cells to blame.

import { field, isolated, marked, quiet, table } from "../../lib/dom.js";
import { counted, figure } from "../../lib/format.js";
import { columnNamed } from "../cells.js";
import { ROWS_SHOWN, asNumber, askRowByRow, namesIn, placeOf, rateControl, sameName, verdict } from "./parts.js";

// The service writes infinity as "inf", and a row with no score as "nan", which goes last.
const asScore = (text) => asNumber(text) ?? (text === "inf" ? 1 : -1) * Number.MAX_VALUE;
const strangest = (rows) => rows.sort((a, b) => b.isFlagged - a.isFlagged || b.score - a.score).slice(0, ROWS_SHOWN);

export function outliers(model, rerun) {
  const rate = rateControl(rerun);

  async function run(file, signal) {
    const { headings, rows, download, command } = await askRowByRow(
      model,
      "outliers",
      file,
      { rate: rate.value },
      signal,
    );
    const [score, p, flag, blame] = ["outlier_score", "p_value", "is_outlier", "strange_columns"].map((name) =>
      placeOf(name, headings),
    );
    let [kept, total, flagged] = [[], 0, 0];
    for (const cells of rows) {
      const isFlagged = cells[flag] === "true";
      flagged += isFlagged;
      kept.push({ number: ++total, cells, isFlagged, score: asScore(cells[score]) });
      if (kept.length > 20 * ROWS_SHOWN) kept = strangest(kept); // seldom, since each time is a sort
    }

    const own = headings.slice(0, placeOf("row", headings)); // the answer starts by numbering the rows
    const line = ({ number, cells, isFlagged }) => {
      const blamed = namesIn(model, cells[blame]);
      const sources = blamed.map((name) => columnNamed(model, name)?.timestamp ?? name);
      const isBlamed = (heading) => [...blamed, ...sources].some((name) => sameName(heading, name));
      const values = own.map((heading, i) => (isBlamed(heading) ? marked(cells[i], "To blame") : cells[i]));
      // With their values, since in a wide table the cells themselves may be out of sight.
      const summary = blamed.map((name, i) => {
        const value = cells[own.findIndex((heading) => sameName(heading, sources[i]))];
        return [i > 0 && ", ", isolated(name), value && [" = ", isolated(value)]];
      });
      return [String(number), isFlagged ? "Outlier" : "Ordinary", figure(asNumber(cells[p]), 3), summary, ...values];
    };
    const shown = strangest(kept);
    return [
      verdict(`${flagged.toLocaleString("en")} of ${counted(total, "row")} flagged`, download),
      quiet(
        `Chance alone would flag about ${figure(total * rate.value, 2)}. `,
        shown.length < total ? `The ${shown.length} strangest are shown.` : "The strangest come first.",
      ),
      table("The strangest rows", ["Row", "Verdict", "p-value", "To blame", ...own], shown.map(line), "rows"),
      command,
    ];
  }

  return { hint: "Which rows are strange, and in which cells?", controls: field("False alarms", rate), run };
}
