// Which of two models describes a file's rows better.

import { callForJson, withQuery } from "../../lib/api.js";
import { curl } from "../../lib/curl.js";
import { afterPause, element, field, quiet, replace, select, table } from "../../lib/dom.js";
import { notify } from "../../lib/feedback.js";
import { counted, moment, nats, shortId, signedNats, titleOf } from "../../lib/format.js";
import { verdict } from "./parts.js";

const CLEAR_LEAD = 2; // standard errors, which chance passes about one time in twenty
const MODELS_OFFERED = 50; // the search reaches the rest

function headline(difference, error) {
  if (difference === null || error === null) return "The two cannot be compared on these rows";
  if (Math.abs(difference) <= CLEAR_LEAD * error) return "Neither model is clearly better on these rows";
  return `${difference > 0 ? "This" : "The other"} model is better on these rows`;
}

export function compare(model, rerun) {
  const other = select([], { onchange: rerun });
  const search = element("input", { type: "search", oninput: afterPause(() => offer().catch(notify)) });

  async function offer() {
    const [text, chosen] = [search.value.trim(), other.value];
    const { items } = await callForJson(
      withQuery("models", { status: "ready", limit: MODELS_OFFERED, search: text || null }),
    );
    if (text !== search.value.trim()) return;
    const option = (one) =>
      new Option([titleOf(one), one.method, moment(one.created_at), shortId(one.id)].join(" · "), one.id);
    replace(other, new Option("Choose a model", ""), items.filter(({ id }) => id !== model.id).map(option));
    other.value = items.some(({ id }) => id === chosen) ? chosen : "";
    if (other.value !== chosen) rerun();
  }

  async function run(file, signal) {
    if (!other.value) return quiet("Choose the model to compare this one with.");
    const [path, request] = [`models/${model.id}/metrics`, { file, options: { against: other.value } }];
    const {
      rows,
      log_likelihood: own,
      difference,
      standard_error: error,
    } = await callForJson(path, { ...request, signal });
    const figures = [nats(own), nats(own === null || difference === null ? null : own - difference)];
    return [
      verdict(headline(difference, error)),
      quiet(
        `Mean log-likelihoods of the ${counted(rows, "row")} with no blank: higher is better. `,
        `A lead of over ${CLEAR_LEAD} standard errors counts as clear.`,
      ),
      table(
        "The two models' scores",
        ["This model", "The other", "Difference", "Standard error"],
        [[...figures, difference === null ? "–" : signedNats(difference), nats(error)]],
      ),
      curl(path, request),
    ];
  }

  offer().catch(notify);
  const hint = "Score two models on the same rows. Use rows that neither was fitted to.";
  return { hint, controls: [field("Other model", other), field("Narrow the choice", search)], run };
}
