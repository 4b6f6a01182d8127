// The card that says which candidates make up a model, and why the others do not.

import { callForJson } from "../lib/api.js";
import { box, card, element, folded, quiet, table } from "../lib/dom.js";
import { Output } from "../lib/feedback.js";
import { counted, figure, nats, signedNats, wholePercentages } from "../lib/format.js";
import { picture } from "./picture.js";

const EFFORT = ["restarts", "tries"]; // parameters that say how hard a candidate was fitted, and not what it is
const DEFAULTS = [false, "auto", "rkhs"]; // values that go without saying

function settings(params) {
  return Object.entries(params)
    .filter(([name, value]) => typeof value !== "object" && !EFFORT.includes(name) && !DEFAULTS.includes(value))
    .map(([name, value]) => (value === true ? name : `${name} ${typeof value === "number" ? figure(value, 3) : value}`))
    .join(", ");
}

// A tilt multiplies a base density by a smooth factor, so most of its score is the base's.
function tiltGain({ params: { base }, log_likelihood: own, base_log_likelihood: untilted }) {
  if (!base) return null;
  const what = base.members ? counted(base.members.length, "mixture") : "one Gaussian";
  if (own == null || untilted == null) return `A tilt of its base, ${what}, whose score is part of this one.`;
  return `Its base, ${what}, scores ${nats(untilted)}; the tilt adds ${signedNats(own - untilted)}.`;
}

function described(candidate, remark) {
  const lines = [tiltGain(candidate), remark].filter(Boolean).map((text) => quiet(text));
  return box("", element("b", {}, candidate.method), " ", element("small", {}, settings(candidate.params)), lines);
}

function comparison({ cv, log_likelihood: heldOut }) {
  const byLikelihood = cv.criterion === "log_likelihood";
  const ranking = (a, b) => (byLikelihood ? b.score - a.score : a.score - b.score);
  const chosen = cv.candidates.filter(({ weight }) => weight > 0).sort((a, b) => b.weight - a.weight);
  const others = cv.candidates.filter(({ weight, score }) => !weight && score !== null).sort(ranking);
  const [bestChosen] = chosen.toSorted(ranking);
  const isBlend = chosen.length > 1;

  const choice = isBlend
    ? `The model is a weighted average of ${chosen.length} of the ${cv.candidates.length} candidates. The weights are ` +
      "those that do best together on held-out rows, so a good candidate gets none if the others already cover it."
    : `The model is the one chosen from ${counted(cv.candidates.length, "candidate")}, by its score on held-out rows.`;
  const scale = byLikelihood
    ? "A score is the mean log-likelihood of those rows: higher is better."
    : "A score is the score-matching objective on those rows: lower is better.";
  const whole = heldOut === null ? "" : ` On new rows, the final model expects a log-likelihood of ${nats(heldOut)}.`;

  const percentages = wholePercentages(chosen.map(({ weight }) => weight));
  const weight = (i) =>
    box("weight", element("progress", { value: chosen[i].weight, ariaHidden: "true" }), `${percentages[i]}%`);
  const members = chosen.map((one, i) => [described(one), nats(one.score), weight(i)]);

  const whyNot = (one) => {
    if (one.note) return `Not used: ${one.note}.`;
    if (ranking(one, bestChosen) < 0) return "Not used: its lead is too small to be worth its complexity.";
    return isBlend ? "Not used: it adds nothing to the average." : "Not used: it scores worse.";
  };
  const isBestOfMethod = (one) => others.find(({ method }) => method === one.method) === one;
  const rest = others.filter(isBestOfMethod).map((one) => [described(one, whyNot(one)), nats(one.score)]);
  return [
    element("p", {}, choice),
    quiet(scale + whole),
    table("The candidates in the model", ["In the model", "Score", "Weight"], members),
    rest.length > 0 && table("The best candidates left out", ["Each method's best of the rest", "Score"], rest),
  ];
}

export function methodsCard(model, signal) {
  const [candidates, plot] = [new Output({ ariaLive: "off" }, signal), new Output({ id: "cv-plot" }, signal)];
  const search = folded("Plot the search", plot.node);
  search.ontoggle = () => {
    if (search.open) plot.fill((signal) => picture(model, { kind: "cv" }, "The cross-validation's results", signal));
  };
  candidates.fill(async (signal) => {
    const metrics = await callForJson(`models/${model.id}/metrics`, { signal });
    if (metrics.cv) return [comparison(metrics), search];
    const heldOut =
      metrics.log_likelihood === null ? "" : ` Its held-out log-likelihood is ${nats(metrics.log_likelihood)}.`;
    return element(
      "p",
      {},
      `Every parameter was fixed (${settings(model.params)}), so there was nothing to compare.${heldOut}`,
    );
  });
  return card("methods", "Methods compared", null, candidates.node);
}
