// Building blocks of the page. Text is only ever added as text, so a column's name cannot become markup.

export const byId = (id) => document.getElementById(id);

// Arrays are flattened, and false, null and undefined are skipped, so that a child can be conditional.
const nodes = (children) => children.flat(Infinity).filter((child) => child !== false && child != null);

export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  node.append(...nodes(children));
  return Object.assign(node, properties); // last, since a select takes its `value` only once it has options
}

export const replace = (container, ...children) => container.replaceChildren(...nodes(children));
export const box = (className, ...children) => element("div", { className }, children);
export const quiet = (...children) => element("p", { className: "quiet" }, children);
export const button = (text, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, text);
export const link = (text, onclick, more = {}) => button(text, onclick, { className: "link", ...more });
export const field = (text, control) => element("label", {}, element("span", { title: text }, text), control);
export const tick = (text, control) => element("label", { className: "tick" }, control, text);
export const folded = (summary, ...children) => element("details", {}, element("summary", {}, summary), children);

// A user's own text within a sentence, which a right-to-left script must not reorder.
export const isolated = (text) => element("bdi", {}, text);

// `choices` holds [value, text] pairs.
export function select(choices, properties = {}) {
  return element(
    "select",
    properties,
    choices.map(([value, text]) => new Option(text, value)),
  );
}

export function form(onsubmit, properties, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return element("form", { ...properties, onsubmit: submit }, children);
}

export function card(id, heading, beside, ...children) {
  const header = element("header", {}, element("h2", {}, heading), beside);
  return element("section", { id, className: "card", ariaLabel: heading }, header, children);
}

// A table that scrolls in its own box, by keyboard too. A cell is its content, or a whole <td>.
export function table(label, headings, rows, className = "") {
  const cell = (content) => (content instanceof HTMLTableCellElement ? content : element("td", {}, content));
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  const body = element(
    "tbody",
    {},
    rows.map((cells) => element("tr", {}, cells.map(cell))),
  );
  const whole = element("table", { className }, element("thead", {}, head), body);
  return element("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: label }, whole);
}

export const marked = (content, title) => element("td", {}, element("mark", { title }, content));

// A row of buttons, of which one is pressed: at first, the first. `press(name)` presses one from a script.
export function switcher(label, names, onchoose) {
  const press = (chosen) => {
    for (const one of buttons) one.ariaPressed = String(one.textContent === chosen);
    onchoose(chosen);
  };
  const buttons = names.map((name, i) => button(name, () => press(name), { ariaPressed: String(i === 0) }));
  return Object.assign(element("div", { className: "chips", role: "group", ariaLabel: label }, buttons), { press });
}

// The heading of a whole view, which takes the focus when the view opens.
export const viewHeading = (...children) => element("h1", { tabIndex: -1 }, children);

// `action`, put off until calls have paused for long enough to be the end of some typing.
export function afterPause(action, milliseconds = 250) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
