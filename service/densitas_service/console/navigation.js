// The page's addresses. After the #, a model's id or alias shows it, and DRAFT, which no alias can be, shows a new fit.

export const DRAFT = "/new";

export const place = () => location.hash.slice(1);

// Show the view at `target`, afresh if it is on screen already.
export function go(target) {
  if (place() === target) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = target;
}
