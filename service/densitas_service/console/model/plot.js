// The card that draws a model: any of its columns, given values of others, over any range.

import { box, button, card, element, field, folded, link, quiet, replace, select, tick } from "../lib/dom.js";
import { Output, once } from "../lib/feedback.js";
import { save, stem } from "../lib/files.js";
import { listed, titleOf } from "../lib/format.js";
import { cellControl } from "./cells.js";
import { fetchPlot, picture } from "./picture.js";

const NARROWEST = 320; // pixels, under which a plot's legend no longer fits
const HEIGHT_OVER_WIDTH = 0.75;

// The controls of one column's axis.
function axisControls(column) {
  const [low, high] = [cellControl(column), cellControl(column)];
  const log = element("input", { type: "checkbox", indeterminate: true, ariaLabel: `Log axis for ${column.name}` });
  low.input.placeholder = high.input.placeholder = "";
  const canBeLog = column.kind === "number" && column.max > 0;
  const node = box(
    "row",
    field(`${column.name} from`, low.nodes),
    field("to", high.nodes),
    canBeLog && tick("Log axis", log),
  );
  high.input.ariaLabel = `${column.name} to`;
  return { node, range: () => [low.get(), high.get()], log };
}

export function plotCard(model, signal) {
  const names = model.columns.map((column) => column.name);
  const chosen = new Set(); // with none, the service picks what to show
  const axes = new Map(
    model.columns.filter(({ levels }) => !levels).map((column) => [column.name, axisControls(column)]),
  );
  const given = new Map();
  const heatMap = element("input", { type: "checkbox" });
  const heatMapField = tick("Heat map", heatMap);
  const [axisRows, givenRows, plot] = [box("stack"), box("stack"), new Output({ id: "plot" }, signal)];
  let isLogChosen = false; // until then, the service gives a log axis to a column that needs one

  const held = () => [...given].map(([name, control]) => [name, control.get()]).filter(([, value]) => value !== null);
  const plotted = () => (chosen.size ? [...chosen] : names.filter((name) => !held().some(([other]) => other === name)));

  function options() {
    const shown = [...axes].filter(([name]) => plotted().includes(name));
    const ranges = shown
      .map(([name, axis]) => [name, axis.range()])
      .filter(([, ends]) => ends.some((end) => end !== null));
    return {
      columns: chosen.size ? [...chosen] : null,
      kind: heatMap.checked && plotted().length === 2 ? "heatmap" : null,
      given: held().length ? Object.fromEntries(held()) : null,
      range: ranges.length ? Object.fromEntries(ranges) : null,
      log: isLogChosen ? shown.filter(([, axis]) => axis.log.checked).map(([name]) => name) : null,
    };
  }

  function draw() {
    for (const [name, chip] of chips) {
      chip.ariaPressed = String(chosen.has(name));
      chip.disabled = given.has(name);
    }
    for (const [name, axis] of axes) axis.node.hidden = !plotted().includes(name);
    heatMapField.hidden = plotted().length !== 2;
    replace(
      adder,
      new Option("Choose a column", ""),
      names.filter((name) => !given.has(name)).map((name) => new Option(name, name)),
    );
    adder.disabled = given.size >= names.length - 1;

    const condition = held().length
      ? `, given ${held()
          .map((pair) => pair.join(" = "))
          .join(", ")}`
      : "";
    plot.fill(async (signal) => {
      await new Promise(requestAnimationFrame); // by when the card is in the page, and has a width
      const width = Math.max(NARROWEST, plot.node.clientWidth);
      const height = Math.max(NARROWEST, Math.round(HEIGHT_OVER_WIDTH * Math.min(width, innerHeight))); // on one screen
      const size = plotted().length <= 2 ? `${width}x${height}` : null;
      return picture(model, { ...options(), size }, `The density of ${listed(plotted(), 8)}${condition}`, signal);
    });
  }

  const toggle = (name) => {
    if (!chosen.delete(name)) chosen.add(name);
    draw();
  };
  const chips = new Map(names.map((name) => [name, button(name, () => toggle(name), { title: name })]));

  const adder = select([]);
  adder.onchange = () => {
    const name = adder.value;
    const control = cellControl(model.columns[names.indexOf(name)]);
    const remove = link("Remove", () => {
      given.delete(name);
      row.remove();
      draw();
      adder.focus();
    });
    const row = givenRows.appendChild(box("row", field(`Given ${name}`, control.nodes), remove));
    given.set(name, control);
    chosen.delete(name);
    control.input.focus();
  };

  replace(
    axisRows,
    [...axes.values()].map((axis) => axis.node),
  );
  const controls = box("stack", axisRows, givenRows, names.length > 1 && field("Hold a column at a value", adder));
  controls.onchange = ({ target }) => {
    isLogChosen ||= target.type === "checkbox";
    for (const { log } of axes.values()) log.indeterminate = !isLogChosen;
    draw();
  };
  heatMap.onchange = draw;

  const saver = (format) =>
    link(
      format.toUpperCase(),
      once(async () =>
        save(await fetchPlot(model, { ...options(), format }, signal), `${stem(titleOf(model))}.${format}`),
      ),
    );
  const picker = element("div", { className: "chips", role: "group", ariaLabel: "Columns to plot" }, [
    ...chips.values(),
  ]);
  draw();
  return card(
    "density",
    "Density",
    [heatMapField, saver("svg"), saver("png")],
    names.length > 1 && picker,
    names.length > 2 && quiet("Pick one or two columns for a closer look."),
    plot.node,
    folded("Range, log axis and conditions", controls),
  );
}
