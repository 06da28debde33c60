// One episode's replay: the switch between its views, with the view and the turn in the address.

import { button, h } from "../dom.js";
import { parameter, remember } from "../navigation.js";
import { Cursor } from "../replay/cursor.js";
import { findBox } from "../replay/find.js";
import { VIEWS, drawView, viewsOf } from "../replay/kinds.js";
import { lastTurn } from "../replay/turns.js";

export default async function ({ episode }, signal) {
  const cursor = Cursor.inAddress(lastTurn(episode), signal);
  const names = viewsOf(episode);
  const [main] = names;
  const switches = names.map((name) => button("", VIEWS[name].title, () => open(name)));
  const find = episode.messages.length > 0 && findBox(async (pattern) => (await open("text")).messagesWith(pattern), signal);
  const choice = names.length > 1 && h("nav.switch", { "aria-label": "View" }, switches);
  const bar = (choice || find) && h("div.row.toolbar", {}, choice, h("span.grow"), find);
  const root = h("div.replay", {}, bar);
  const made = new Map();
  let current = null;

  async function make(name) {
    const life = new AbortController();
    signal.addEventListener("abort", () => life.abort());
    const node = await drawView(name, episode, cursor, life.signal);
    return { node, holder: root.appendChild(h("div.view", { hidden: true }, node)), life: life.signal };
  }

  async function open(name) {
    const isChange = name !== current;
    current = name;
    if (!made.has(name)) made.set(name, make(name));
    const { node, holder, life } = await made.get(name);
    if (!isChange || name !== current) return node;
    for (const view of root.querySelectorAll(":scope > .view")) view.hidden = view !== holder;
    switches.forEach((one, index) => one.setAttribute("aria-pressed", names[index] === name));
    root.classList.toggle("wide", Boolean(VIEWS[name].isPlayed));
    const announce = () => life.dispatchEvent(new Event("shown"));
    if (!root.isConnected) signal.addEventListener("shown", announce);
    else (remember("view", name === main ? null : name), announce());
    return node;
  }

  await open(names.includes(parameter("view")) ? parameter("view") : main);
  return root;
}
