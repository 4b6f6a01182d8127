// Controls in which the user gives a value of one of a model's columns.

import { element, select } from "../lib/dom.js";
import { inUnits } from "../lib/format.js";

const MOST_IN_A_MENU = 40; // levels; more are easier to find by typing
let lists = 0;

function levelControl({ levels }) {
  if (levels.length <= MOST_IN_A_MENU) return { input: select(["", ...levels].map((level) => [level, level])) };
  const list = element(
    "datalist",
    { id: `levels-${lists++}` },
    levels.map((level) => new Option(level, level)),
  );
  const input = element("input", { placeholder: levels[0] });
  input.setAttribute("list", list.id);
  return { input, list };
}

// The `nodes` to show, of which `input` is the control; `get()`, which gives null for a blank; and `set(value)`.
export function cellControl(column) {
  if (column.levels) {
    const { input, list } = levelControl(column);
    return { input, nodes: [input, list], get: () => input.value || null, set: (level) => (input.value = level ?? "") };
  }
  const isTime = column.kind === "time"; // in seconds for the service, and in milliseconds for the browser
  const placeholder = `${inUnits(column, column.min)} to ${inUnits(column, column.max)}`;
  const input = element(
    "input",
    isTime ? { type: "datetime-local", step: 1 } : { type: "number", step: "any", placeholder },
  );
  return {
    input,
    nodes: [input],
    get: () => (input.value ? input.valueAsNumber / (isTime ? 1000 : 1) : null),
    set: (value) => (input.value = value === null ? "" : inUnits(column, value)),
  };
}

export const columnNamed = (model, name) => model.columns.find((column) => column.name === name);
export const columnChoices = (columns) => columns.map(({ name }) => [name, name]);
