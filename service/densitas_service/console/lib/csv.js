// Reading the CSV that the service writes.

// The service puts an apostrophe before text that a spreadsheet would run as a formula. The page needs no such guard.
const GUARD = /^'(?=\s*[=+\-@＝＋－＠])/;

// Each line's cells, one line at a time, so that a million rows need never be in memory as cells at once.
export function* csvRows(text) {
  let cells = [];
  for (const [, inQuotes, bare, end] of text.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^,\n]*))(,|\n)/gy)) {
    cells.push((bare ?? inQuotes.replaceAll('""', '"')).replace(GUARD, ""));
    if (end === ",") continue;
    yield cells;
    cells = [];
  }
}
