// The card for what a model's owner can change, and for the options that it was fitted with.

import { flatOptions } from "../differences.js";
import { callForJson } from "../lib/api.js";
import { box, card, element, field, folded, form, link, table, tick } from "../lib/dom.js";
import { once } from "../lib/feedback.js";

const EXPOSING = "Let the query-only key ask it, though its answers can reveal training rows";

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// `onchange` is given the model after each save.
export function detailsCard(model, onchange) {
  const label = element("input", { value: model.label ?? "" });
  const exposes = element("input", { type: "checkbox", checked: model.expose_rows });
  const saved = element("span", { className: "quiet", role: "status" });
  const unsaved = () => (saved.textContent = "");

  const tagRow = ([name, value]) => {
    const remove = link("Remove", () => {
      row.remove();
      unsaved();
      add.focus();
    });
    const inputs = [
      field("Tag", element("input", { value: name, required: true })),
      field("Value", element("input", { value })),
    ];
    const row = box("row", inputs, remove);
    return row;
  };
  const tags = box("stack", Object.entries(model.tags).map(tagRow));
  const add = link("Add a tag", () =>
    tags
      .appendChild(tagRow(["", ""]))
      .querySelector("input")
      .focus(),
  );

  function entered() {
    const pairs = [...tags.children].map((row) =>
      [...row.querySelectorAll("input")].map((input) => input.value.trim()),
    );
    return { label: label.value.trim(), tags: Object.fromEntries(pairs), expose_rows: exposes.checked };
  }

  // Only what was edited is sent. The rest may be stale, and would undo another person's change, such as hiding rows.
  let lastSaved = entered();
  const store = once(async () => {
    const now = entered();
    const edited = Object.entries(now).filter(([name, value]) => !isSame(value, lastSaved[name]));
    const changed = await callForJson(`models/${model.id}`, { method: "PATCH", json: Object.fromEntries(edited) });
    exposes.checked = changed.expose_rows;
    lastSaved = { ...now, expose_rows: changed.expose_rows };
    onchange(changed);
    saved.textContent = "Saved";
  });

  return card(
    "details",
    "Label, tags and options",
    null,
    form(
      store,
      { oninput: unsaved },
      field("Label", label),
      tags,
      add,
      Object.assign(tick(EXPOSING, exposes), { hidden: model.holds_rows === false }),
      box("row", element("button", {}, "Save"), saved),
    ),
    folded(
      "The options it was fitted with",
      table("Options", ["Option", "Value"], flatOptions(model.options), "words"),
    ),
  );
}
