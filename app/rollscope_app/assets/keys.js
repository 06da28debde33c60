// Keyboard shortcuts. An element with data-key is clicked by that key.

const TYPING = "input:not([type=range], [type=checkbox]), textarea, select, [contenteditable]";

function isShortcut(event) {
  // On many layouts [ and ] need AltGr, which reads as Ctrl and Alt together.
  const isModified = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
  return !isModified && !event.metaKey && !event.target.closest(TYPING);
}

export function onKeys(actions, signal) {
  const listener = (event) => {
    const isPress = event.key === " " && event.target.closest("button, summary, input:not([type=range])");
    if (!Object.hasOwn(actions, event.key) || !isShortcut(event) || isPress) return;
    event.preventDefault();
    actions[event.key]();
  };
  document.addEventListener("keydown", listener, { signal });
}

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  const target = [...document.querySelectorAll("[data-key]")].find((n) => n.dataset.key === event.key);
  if (target) event.preventDefault();
  target?.click();
});
