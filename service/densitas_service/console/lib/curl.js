// The curl line that makes the same call as the page did.

import { asFields } from "./api.js";
import { box, button, element, folded } from "./dom.js";
import { currentKey } from "./key.js";

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// The key itself is never shown, so that the line is safe to share.
function line(path, { json, file, options = {}, headers = {} }) {
  const words = ["curl", quoted(new URL(path, location.href).href)];
  if (currentKey()) words.push('-H "Authorization: Bearer $DENSITAS_API_KEY"');
  for (const [name, value] of Object.entries(headers)) words.push("-H", quoted(`${name}: ${value}`));
  if (json) words.push("-H 'Content-Type: application/json' -d", quoted(JSON.stringify(json)));
  // In -F, curl gives a meaning to a comma or a semicolon outside double quotes, and to a value's leading @ or <.
  if (file) words.push("-F", quoted(`file=@"${file.name.replace(/["\\]/g, "\\$&")}"`));
  for (const [name, text] of asFields(options)) words.push("--form-string", quoted(`${name}=${text}`));
  return words.join(" ");
}

// The line for `call(path, request)`, folded away, with a button that copies it.
export function curl(path, request = {}) {
  const code = element("code", {}, line(path, request));
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    // A page served over plain HTTP from another machine has no clipboard interface.
    await (navigator.clipboard?.writeText(code.textContent) ?? document.execCommand("copy"));
    copy.textContent = "Copied";
  });
  return folded("As a curl command", box("curl", code, copy));
}
