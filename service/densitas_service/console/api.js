// Calls to the service, and the curl lines that match them.

import { byId } from "./dom.js";

const KEY = "densitas-key";

// Resolves once a key has been entered. Calls that are refused together share one dialog.
export function askForKey(complaint = "") {
  const dialog = byId("key-dialog");
  if (!dialog.open) {
    byId("key-error").textContent = complaint;
    dialog.showModal();
  }
  return new Promise((resolve) => {
    const keep = () => resolve(sessionStorage.setItem(KEY, byId("key").value.trim()));
    dialog.addEventListener("submit", keep, { once: true });
  });
}

export async function call(path, { method = "GET", json, body, headers = {} } = {}) {
  const key = sessionStorage.getItem(KEY);
  const response = await fetch(path, {
    method,
    body: json ? JSON.stringify(json) : body,
    headers: {
      ...(json && { "Content-Type": "application/json" }),
      ...(key && { Authorization: `Bearer ${key}` }),
      ...headers,
    },
  }).catch(() => {
    throw new Error("No answer came. The service may be down, or the file may have changed since it was chosen.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await askForKey(key ? "That key was not accepted." : "");
    return call(path, { method, json, body, headers });
  }
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The service answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const callForJson = async (path, request) => (await call(path, request)).json();

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// The key itself is never shown, so that the line is safe to share.
export function curl(path, { json, file } = {}) {
  const words = ["curl", quoted(new URL(path, location.href).href)];
  if (sessionStorage.getItem(KEY)) words.push('-H "Authorization: Bearer $DENSITAS_API_KEY"');
  if (json) words.push("-H 'Content-Type: application/json' -d", quoted(JSON.stringify(json)));
  if (file) words.push("--data-binary", quoted(`@${file}`));
  return words.join(" ");
}
