// Calls to the service.

import { askForKey, currentKey, wasCancelledSince } from "./key.js";

const NO_ANSWER = "No answer came. The service may be down, or the file may have changed since it was chosen.";
const NO_KEY = "A key is needed, so nothing was done.";

const refusal = (message, status, problem) => Object.assign(new Error(message), { status, problem });

// Options as the fields of a query string or a form: a string as it is, and anything else as JSON.
export function asFields(options) {
  const given = Object.entries(options).filter(([, value]) => value != null);
  return given.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
}

export const withQuery = (path, options) => `${path}?${new URLSearchParams(asFields(options))}`;

function multipart(file, options) {
  const body = new FormData();
  // The service knows a format by its bytes. A browser's label for it is often wrong.
  body.append("file", file.slice(0, file.size, "application/octet-stream"), file.name);
  for (const [name, text] of asFields(options)) body.append(name, text);
  return body;
}

// The response, or an error with the service's own words, its `status`, and the whole `problem`.
//
// The body is `json`, or a `file` with its `options`. A call that needs a key asks for one and is made again, unless
// the user cancels or it is a `background` call: then it fails, and no later key revives it.
export async function call(path, request = {}) {
  const { json, file, options = {}, method = json || file ? "POST" : "GET", signal, background } = request;
  const [key, sentAt] = [currentKey(), performance.now()];
  const headers = {
    ...(json && { "Content-Type": "application/json" }),
    ...(key && { Authorization: `Bearer ${key}` }),
    ...request.headers,
  };
  const body = file ? multipart(file, options) : JSON.stringify(json);
  const response = await fetch(path, { method, body, headers, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (background || wasCancelledSince(sentAt)) throw refusal(NO_KEY, 401);
    if (key !== currentKey() || (await askForKey(key ? "That key was not accepted." : ""))) return call(path, request);
    throw refusal(NO_KEY, 401);
  }
  const problem = await response.json().catch(() => ({}));
  throw refusal(problem.detail ?? `The service answered ${response.status}.`, response.status, problem);
}

export const callForJson = async (path, request) => (await call(path, request)).json();
export const callForBlob = async (path, request) => (await call(path, request)).blob();
export const AS_CSV = { Accept: "text/csv" };
