// The Compare button: with any episode of any run.

import { button, field, h, menu } from "../dom.js";
import { go, pageLink } from "../navigation.js";

const KEY = "rollscope.picked";
const ID = /\b[0-9a-z]+-\d+(?=$|[?&#])/;

/** `ids` are on the page already. */
export default function ({ ids }, signal) {
  const href = (all) => pageLink("compare", { id: all });
  const picked = localStorage.getItem(KEY);
  const other = h("input", { required: true, placeholder: "Paste and press Enter", oninput: () => other.setCustomValidity("") });
  const pick = ({ currentTarget }) => {
    localStorage.setItem(KEY, ids[0]);
    currentTarget.textContent = "Picked. Now open another episode";
  };

  function add(event) {
    event.preventDefault();
    const [id] = ID.exec(other.value.trim()) ?? [];
    if (id) return go(href([...ids, id]));
    other.setCustomValidity("That is neither an episode's link nor its id.");
    other.reportValidity();
  }

  const panel = h(
    "form.menu-panel",
    { onsubmit: add },
    picked && !ids.includes(picked) && h("a.button", { href: href([...ids, picked]) }, "Compare with the picked episode"),
    ids.length === 1 && button(".button", "Pick this episode to compare later", pick),
    field("Another episode's link or id", other),
  );
  return menu(ids.length > 1 ? "Add an episode" : "Compare", panel, signal);
}
