// The Download button: what `rollscope render` writes, for the episodes on the page.

import { attempt, request } from "../api.js";
import { field, h, menu, replace, select } from "../dom.js";

const PICTURES = [["mp4", "Video (mp4)"], ["gif", "GIF"], ["frames", "Folder of frames (zip)"]];
const DATA = [["npz", "Arrays (npz)"], ["jsonl", "JSONL"], ["ipynb", "Notebook"]];
const LAYOUTS = ["grid", "horizontal", "vertical", "separate"];

export default function ({ ids, cameras }, signal) {
  const same = (names) => names.map((name) => [name, name]);
  const format = select({ name: "format", onchange: update }, cameras.length ? [...PICTURES, ...DATA] : DATA);
  const fps = h("input", { name: "fps", type: "number", min: 0.1, step: "any", placeholder: "As recorded" });
  const moving = h(
    "fieldset",
    {},
    field("Frames per second", fps),
    cameras.length * ids.length > 1 && field("Layout", select({ name: "camera_layout" }, same(LAYOUTS))),
  );
  const submit = h("button.button.primary", { type: "submit" }, "Save");
  const status = h("div", { "aria-live": "polite" });
  const form = h(
    "form.menu-panel",
    { onsubmit: save },
    field("Format", format),
    cameras.length > 1 && field("Camera", select({ name: "camera" }, [["", "All"], ...same(cameras)])),
    moving,
    submit,
    status,
  );
  const root = menu("Download", form, signal);

  function update() {
    moving.hidden = moving.disabled = !["mp4", "gif"].includes(format.value);
  }

  async function save(event) {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value);
    const query = { id: ids, ...Object.fromEntries(given) };
    submit.disabled = true;
    await attempt(status, async () => {
      replace(status, h("p.muted", {}, "Rendering…"));
      const response = await request("render", query, { signal });
      const href = URL.createObjectURL(await response.blob());
      h("a", { href, download: fileName(response) }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      replace(status);
      root.open = false;
    });
    submit.disabled = false;
  }

  update();
  return root;
}

function fileName(response) {
  const [, name] = /filename\*?=(?:utf-8'')?"?([^";]+)/i.exec(response.headers.get("Content-Disposition"));
  return decodeURIComponent(name);
}
