// The card that checks a file against a model. The file is kept from one check to the next.
//
// A check is a function of the model and of `rerun`, which its controls call when they change. It gives a `hint`, those
// `controls`, and `run(file, signal)`, which resolves to what is shown.

import { box, card, quiet, replace, switcher } from "../lib/dom.js";
import { Output } from "../lib/feedback.js";
import { filePicker } from "../lib/files.js";
import { blanks } from "./checks/blanks.js";
import { compare } from "./checks/compare.js";
import { drift } from "./checks/drift.js";
import { outliers } from "./checks/outliers.js";
import { predictions } from "./checks/predictions.js";

const CHECKS = { Outliers: outliers, Drift: drift, Predictions: predictions, "Fill blanks": blanks, Compare: compare };

// The card, with `takeFile(file)` for a file that is dropped elsewhere on the model's view.
export function checkCard(model, signal) {
  const made = new Map(); // each check that has been opened, so that its controls keep their values
  const [hint, controls, result] = [quiet(), box("row"), new Output({ id: "check-result" }, signal)];
  let [check, file] = [null, null];

  const run = () => (file ? result.fill((signal) => check.run(file, signal), { reveal: true }) : result.show());
  function takeFile(chosen) {
    file = chosen;
    picker.querySelector("strong").textContent = file.name;
    node.scrollIntoView({ block: "nearest" });
    run();
  }

  const picker = filePicker(
    "File to check",
    "Drop it anywhere on this model, or choose it. Nothing is fitted to it.",
    takeFile,
  );
  const chips = switcher("Check", Object.keys(CHECKS), (name) => {
    if (!made.has(name)) made.set(name, CHECKS[name](model, run));
    check = made.get(name);
    hint.textContent = check.hint;
    replace(controls, check.controls);
    run();
  });
  chips.press("Outliers");
  const node = card("check", "Check a file", chips, box("cards", picker, box("stack", hint, controls)), result.node);
  return Object.assign(node, { takeFile });
}
