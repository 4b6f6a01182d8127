// A model's plots, as images in the page.

import { callForBlob, withQuery } from "../lib/api.js";
import { element } from "../lib/dom.js";

const SMALLEST_SCALE = 0.62;

// As SVG, in which text stays text, so that the browser's own fonts draw every script.
export const fetchPlot = (model, options, signal) =>
  callForBlob(withQuery(`models/${model.id}/plot`, { format: "svg", ...options }), { signal });

export async function picture(model, options, alt, signal) {
  const image = element("img", { src: URL.createObjectURL(await fetchPlot(model, options, signal)), alt });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  // A large picture is scrolled, since shrinking it further would leave its words too small to read.
  image.style.minWidth = `${Math.round(SMALLEST_SCALE * image.naturalWidth)}px`;
  return element("figure", { tabIndex: 0 }, image);
}
