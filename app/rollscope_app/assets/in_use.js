// Whether the user is in the middle of something that redrawing the page would undo.

import { parameter } from "./navigation.js";

const OPEN = ".block details[open], [data-testid=stPopoverBody], [role=listbox], .dragcover";

export function isInUse() {
  const typed = document.querySelector(".stTextInput input:focus");
  if (typed instanceof HTMLInputElement && typed.value !== (parameter("search") ?? "")) return true;
  return Boolean(document.querySelector(OPEN));
}
