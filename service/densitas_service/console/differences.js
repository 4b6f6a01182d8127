// What sets a model apart from another of the same name.

import { listed } from "./lib/format.js";

const OWN_LINES = ["columns", "kinds", "like", "label", "tags"]; // options that show elsewhere, or in the columns

// Nested options as [name, text] pairs, such as ["params.bandwidth", "0.5"]. Those with no value are left out.
export function flatOptions(options, prefix = "") {
  return Object.entries(options ?? {}).flatMap(([name, value]) => {
    if (value?.constructor === Object || value === null) return flatOptions(value, `${prefix}${name}.`);
    return [[prefix + name, typeof value === "string" ? value : JSON.stringify(value)]];
  });
}

function settingsOf({ options }) {
  const kept = Object.entries(options).filter(([name]) => !OWN_LINES.includes(name));
  return new Map(flatOptions(Object.fromEntries(kept)));
}

// Short phrases, each true of `model` and not of `other`.
export function differences(model, other) {
  const [kinds, otherKinds] = [model, other].map(({ columns }) => new Map(columns.map((one) => [one.name, one.kind])));
  const onlyIn = (these, those) => [...these.keys()].filter((name) => !those.has(name));
  const [added, removed] = [onlyIn(kinds, otherKinds), onlyIn(otherKinds, kinds)];
  const rekinded = [...kinds].filter(([name, kind]) => (otherKinds.get(name) ?? kind) !== kind);
  const [settings, otherSettings] = [model, other].map(settingsOf);
  const isSameMethod = model.options.method === other.options.method; // another's parameters do not apply
  const unset = onlyIn(otherSettings, settings).filter((name) => isSameMethod || !name.startsWith("params."));
  return [
    ...(added.length ? [`with ${listed(added)}`] : []),
    ...(removed.length ? [`without ${listed(removed)}`] : []),
    ...rekinded.map(([name, kind]) => `${name} as a ${kind}`),
    ...[...settings].filter(([name, text]) => otherSettings.get(name) !== text).map((pair) => pair.join(" ")),
    ...unset.map((name) => `default ${name}`),
  ];
}
