// The API key, which is kept until the tab closes, and the dialog that asks for it.

import { byId } from "./dom.js";

const STORED_AS = "densitas-key";
let pending = null;
let cancelledAt = -Infinity;

export const currentKey = () => sessionStorage.getItem(STORED_AS);
export const wasCancelledSince = (time) => cancelledAt > time;

// Resolves to whether a key was entered. Calls that are refused together share one dialog.
export function askForKey(complaint = "") {
  pending ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    byId("key-error").textContent = complaint;
    byId("key-cancel").onclick = () => dialog.close();
    dialog.returnValue = "";
    dialog.onclose = () => {
      const isEntered = dialog.returnValue === "use";
      if (isEntered) sessionStorage.setItem(STORED_AS, byId("key").value.trim());
      else cancelledAt = performance.now();
      byId("key").value = "";
      pending = null;
      resolve(isEntered);
    };
    dialog.showModal();
  });
  return pending;
}
