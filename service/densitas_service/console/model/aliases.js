// The card for the aliases that point to a model, or once did.

import { listedModel, refreshList } from "../catalog.js";
import { call, callForJson } from "../lib/api.js";
import { box, button, card, element, field, form, isolated, link, quiet, replace } from "../lib/dom.js";
import { Output, failure, once } from "../lib/feedback.js";
import { moment, shortId, titleOf } from "../lib/format.js";

export function aliasesCard(model, signal) {
  const list = new Output({ id: "alias-list" }, signal);
  const refusal = new Output({}, signal);
  const known = element("datalist", { id: "alias-names" });
  const name = element("input", { required: true, placeholder: "such as production", oninput: () => refusal.show() });
  name.setAttribute("list", known.id);

  // Make a change, and show what it led to. The button that was pressed may be gone by then, so the focus moves.
  async function change(aliasName, suffix, request) {
    refusal.show();
    await call(`aliases/${encodeURIComponent(aliasName)}${suffix}`, request);
    refreshList();
    await showList();
    list.node.focus();
  }

  function target(id) {
    if (id === model.id) return "this model";
    const other = listedModel(id);
    return element("a", { href: `#${id}` }, other && [isolated(titleOf(other)), " "], shortId(id));
  }

  function entry(alias) {
    const rollBack = once(() => change(alias.name, "/rollback", { json: { if_model_id: alias.model_id } }));
    const remove = once(async () => {
      if (confirm(`Remove the alias “${alias.name}”? Calls that use it will fail.`)) {
        await change(alias.name, "", { method: "DELETE" });
      }
    });
    const before = alias.history
      .slice(1)
      .map((past) =>
        element("li", { className: "quiet" }, "Before: ", target(past.model_id), `, from ${moment(past.updated_at)}`),
      );
    const now = element("p", {}, element("b", {}, alias.name), " points to ", target(alias.model_id));
    return element(
      "div",
      { className: "alias-entry", role: "group", ariaLabel: `Alias ${alias.name}` },
      element("header", {}, now, alias.previous_model_id && link("Roll back", rollBack), link("Remove", remove)),
      quiet(`Since ${moment(alias.updated_at)}${alias.history[0].rollback ? ", by a rollback" : ""}`),
      element("ul", {}, before),
    );
  }

  const showList = () =>
    list.fill(async (signal) => {
      const { items } = await callForJson("aliases", { signal });
      replace(
        known,
        items.map((alias) => new Option(alias.name)),
      );
      const related = items.filter((alias) => alias.history.some((one) => one.model_id === model.id));
      return related.length
        ? related.map(entry)
        : quiet("An alias is a name that programs use in place of a model's id.");
    });

  async function point(force) {
    try {
      await change(name.value.trim(), "", { method: "PUT", json: { model_id: model.id, force } });
      name.value = "";
    } catch (error) {
      if (error.status !== 409) throw error;
      refusal.show(
        failure(error),
        button(
          "Point it here anyway",
          once(() => point(true)),
        ),
      );
      refusal.node.scrollIntoView({ block: "nearest" });
    }
  }

  list.node.tabIndex = -1;
  showList();
  const pointer = form(
    once(() => point(false)),
    { className: "row" },
    field("Alias", name),
    element("button", {}, "Point it here"),
  );
  return card("aliases", "Aliases", null, list.node, box("", pointer, known), refusal.node);
}
