// Building blocks of the page. Text is only ever added as text, so a column's name cannot become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return element("table", {}, element("thead", {}, row("th", headings)), body);
}

export function chip(text, pressed, onclick) {
  return element("button", { type: "button", ariaPressed: String(pressed), onclick }, text);
}

export const failure = (error) => element("p", { className: "error", role: "alert" }, error.message);

export const figure = (value, digits = 4) => (value === null ? "–" : String(Number(value.toPrecision(digits))));

// A value of a column, with enough digits to tell it from its neighbours however far the column lies from 0.
export function inUnits(column, value) {
  if (value === null) return "–";
  if (column.kind === "time") return new Date(value * 1000).toISOString().slice(0, 19).replace("T", " ");
  const shared = Math.floor(Math.log10(Math.abs(value) / (column.max - column.min)));
  return figure(value, Math.min(17, 4 + Math.max(0, shared)));
}

export function commandLine(text) {
  const code = element("code", {}, text);
  const button = element("button", { type: "button" }, "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    // A page served over plain HTTP from another machine has no clipboard interface.
    await (navigator.clipboard?.writeText(text) ?? document.execCommand("copy"));
    button.textContent = "Copied";
  };
  return element("div", { className: "curl" }, code, button);
}

export function save(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

// Show what `produce` makes, or why it failed, unless a later call has claimed the container by then.
const claims = new WeakMap();
export async function fill(container, produce) {
  const claim = {};
  claims.set(container, claim);
  container.ariaBusy = "true";
  const content = await produce().catch(failure);
  if (claims.get(container) !== claim) return;
  container.replaceChildren(content);
  container.ariaBusy = "false";
}
