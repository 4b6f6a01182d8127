// The controls for a fit's options, other than its columns' kinds.

import { box, element, field, folded, quiet, replace, select } from "../lib/dom.js";

const METHODS = [
  ["", "auto: the best blend"],
  ["mixture", "mixture: Student-t components"],
  ["kde", "kde: kernel density (numbers only)"],
  ["sme", "sme: score matching (numbers only)"],
  ["ame", "ame: approximate sme (numbers only)"],
];
const GUESS = ["", "Guess"];

// Each control has the `option` that it sets, and `choices`, or `isColumn`, or the properties of an `input`. `parse`
// turns its text into the option's value. Left empty, it takes the option away.
const MAIN = [
  { option: "method", text: "Method", choices: METHODS },
  {
    option: "missing",
    text: "Values that mean blank",
    input: { placeholder: "such as -999, unknown" },
    parse: (text) =>
      text
        .split(",")
        .map((value) => value.trim())
        .filter(Boolean),
  },
  { option: "weights", text: "Weight each row by", isColumn: true },
  { option: "cv.groups", text: "Keep a subject's rows together by", isColumn: true },
];
const LAYOUT = [
  { option: "header", text: "First row", choices: [GUESS, ["true", "Names"], ["false", "Values"]], parse: JSON.parse },
  { option: "skip_rows", text: "Lines above the table", input: { type: "number", min: 0 }, parse: Number },
  { option: "separator", text: "Separator", input: { placeholder: "such as ; or tab" } },
  { option: "decimal", text: "Decimal mark", choices: [GUESS, [".", "Point"], [",", "Comma"]] },
  { option: "date_order", text: "Dates start with", choices: [GUESS, ["dmy", "The day"], ["mdy", "The month"]] },
  { option: "sheet", text: "Sheet", input: {} },
];

const withoutNulls = (name, value) => value ?? undefined; // in a list, JSON turns it back into null
const get = (options, path) => path.split(".").reduce((within, name) => within?.[name], options);

function set(options, path, value) {
  const [name, inner] = path.split(".");
  if (inner) set((options[name] ??= {}), inner, value);
  else if (value === undefined) delete options[name];
  else options[name] = value;
}

// Each method has its own parameters, and may model columns that another left out.
function forgetLastMethod({ options, leftOutBefore }) {
  delete options.params;
  for (const name of leftOutBefore.splice(0)) {
    if (options.kinds?.[name] === "ignore") delete options.kinds[name];
  }
}

// The form's `node`, and `refresh(names)`, which shows `draft.options` in it for a table with those columns.
export function settingsForm(draft, onedit) {
  const controls = new Map();
  let names = [];

  const control = (setting) => {
    const { option, text, choices, input, parse = String } = setting;
    const node = input ? element("input", input) : select(choices ?? []);
    node.onchange = () => {
      set(draft.options, option, node.value.trim() ? parse(node.value.trim()) : undefined);
      if (option === "method") forgetLastMethod(draft);
      onedit();
    };
    controls.set(setting, node);
    return field(text, node);
  };

  const json = element("textarea", { rows: 6, spellcheck: false });
  json.oninput = () => {
    try {
      const options = JSON.parse(json.value.trim() || "{}");
      if (options?.constructor !== Object) throw new Error("it must be an object");
      draft.options = options;
    } catch (error) {
      return json.setCustomValidity(`These options are not valid JSON: ${error.message}`);
    }
    json.setCustomValidity("");
    onedit();
  };
  json.oninvalid = () => (json.closest("details").open = true); // a browser cannot point at what is folded away

  function refresh(columns = names) {
    names = columns;
    for (const [{ option, isColumn }, node] of controls) {
      if (node === document.activeElement && node.options?.length !== 1) continue; // never under the user's hands
      if (isColumn)
        replace(
          node,
          new Option("None", ""),
          names.map((name) => new Option(name, name)),
        );
      node.value = [get(draft.options, option) ?? []].flat().join(", ");
      if (node.selectedIndex < 0) node.selectedIndex = 0;
    }
    if (json !== document.activeElement && json.validity.valid)
      json.value = JSON.stringify(draft.options, withoutNulls, 1);
  }

  const help = quiet(
    "For parameters, bounds, periods and the rest, as the ",
    element("a", { href: "docs" }, "API"),
    " takes them.",
  );
  const node = box(
    "stack",
    MAIN.map(control),
    folded("The file's layout", box("fields", LAYOUT.map(control))),
    folded("Every option", field("Options as JSON", json), help),
  );
  refresh();
  return { node, refresh };
}
