// Numbers, times and lists as a person reads them.

export const figure = (value, digits = 4) => (value == null ? "–" : String(Number(value.toPrecision(digits))));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const nats = (value) => (value == null ? "–" : Number(value.toFixed(3)).toFixed(3)); // never -0.000
export const signedNats = (value) => nats(value).replace(/^(?=\d)/, "+");

export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

// Whole percentages that add up to 100: each is rounded down, and the largest remainders get what is left over.
export function wholePercentages(shares) {
  const whole = shares.map((share) => Math.floor(100 * share));
  const remainder = (i) => 100 * shares[i] - whole[i];
  const leftOver = 100 - whole.reduce((sum, value) => sum + value, 0);
  const roundedUp = [...whole.keys()].sort((a, b) => remainder(b) - remainder(a)).slice(0, leftOver);
  return whole.map((value, i) => value + roundedUp.includes(i));
}

// A cell of a column. A number has enough digits to tell it from its neighbours, however far the column lies from 0.
export function inUnits(column, value) {
  if (typeof value !== "number") return value ?? "–";
  if (column.kind === "time") return new Date(value * 1000).toISOString().slice(0, 19).replace("T", " ");
  if (Number.isSafeInteger(value)) return String(value);
  const shared = Math.floor(Math.log10(Math.abs(value) / (column.max - column.min)));
  return figure(value, Math.min(17, 4 + Math.max(0, shared || 0)));
}

export function listed(names, most = 3) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

// In the reader's time zone: to the second if it is today, so that two fits in one minute can be told apart.
export function moment(text) {
  const time = new Date(text);
  const isToday = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(
    undefined,
    isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
}

// The start of a model's id, which is enough to tell it from the others.
export const shortId = (id) => id.slice(0, 8);
export const titleOf = (model) => model.label || listed(model.columns.map((column) => column.name));
export const isWorking = (model) => ["queued", "running"].includes(model.status);
