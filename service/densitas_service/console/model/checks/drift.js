// Whether a file still looks like the rows that a model was fitted to.

import { AS_CSV, callForBlob, callForJson } from "../../lib/api.js";
import { curl } from "../../lib/curl.js";
import { button, field, marked, quiet, table } from "../../lib/dom.js";
import { once } from "../../lib/feedback.js";
import { save, stem } from "../../lib/files.js";
import { figure, listed } from "../../lib/format.js";
import { rateControl, verdict } from "./parts.js";

function headline({ drifted, columns }) {
  const names = columns.filter((column) => column.drifted).map((column) => column.name);
  if (!drifted) return "No drift was found";
  return names.length ? `Drifted, in ${listed(names)}` : "Drifted, though no column has on its own";
}

export function drift(model, rerun) {
  const rate = rateControl(rerun);

  async function run(file, signal) {
    const [path, request] = [`models/${model.id}/drift`, { file, options: { rate: rate.value } }];
    const answer = await callForJson(path, { ...request, signal });
    answer.columns.sort((a, b) => b.drifted - a.drifted || b.distance - a.distance);
    const rows = answer.columns.map(({ name, drifted, distance, p_value: p }) => {
      return [name, drifted ? marked("Drifted", "") : "Steady", figure(distance, 2), figure(p, 2)];
    });
    const download = once(async () =>
      save(await callForBlob(path, { ...request, headers: AS_CSV }), `${stem(file.name)}-drift.csv`),
    );
    return [
      verdict(headline(answer), button("Download CSV", download)),
      quiet(`Distance ${figure(answer.distance, 2)}, on a scale from 0 to 1; p-value ${figure(answer.p_value, 2)}.`),
      table("Drift by column", ["Column", "Verdict", "Distance", "p-value"], rows),
      curl(path, request),
    ];
  }

  return {
    hint: "Does the file as a whole still look like the training rows?",
    controls: field("False alarms", rate),
    run,
  };
}
