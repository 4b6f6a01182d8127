// Files coming in, by a dialog or by a drop, and going out.

import { element } from "./dom.js";

const takers = new WeakMap();

// Give `take` any file that is dropped on `node`, unless a node inside it takes files too. Returns `node`.
export function takesDrops(node, take) {
  takers.set(node, take);
  return node;
}

// A place to drop a file on, or to press for the dialog.
export function filePicker(text, hint, take) {
  const input = element("input", { type: "file", className: "unseen" });
  input.onchange = () => {
    if (input.files.length) take(input.files[0]);
    input.value = ""; // so that choosing the same file again counts as a change
  };
  const words = [element("strong", {}, text), element("span", {}, hint)];
  return takesDrops(element("label", { className: "drop" }, input, words), take);
}

// Outline the node that would take the file being dragged, and hand it the file when that is dropped.
export function watchDrops() {
  let outlined = null;
  const outline = (node) => {
    outlined?.classList.remove("dropping");
    (outlined = node)?.classList.add("dropping");
  };
  const taker = (node) => (!node || takers.has(node) ? node : taker(node.parentNode));
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.ondragover = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    outline(taker(event.target));
  };
  document.ondragleave = () => outline(null);
  document.ondrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    outline(null);
    takers.get(taker(event.target))?.(event.dataTransfer.files[0]);
  };
}

export const stem = (name) => name.replace(/(\.\w{1,7})?(\.gz)?$/, "");

export function save(blob, name) {
  const anchor = element("a", { href: URL.createObjectURL(blob), download: name });
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}
