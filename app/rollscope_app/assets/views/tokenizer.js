// Giving a run its tokenizer: a file, or a model on the hub.

import { attempt, post, request } from "../api.js";
import { button, field, h, replace } from "../dom.js";
import { counted } from "../words.js";

export default function ({ run, name }) {
  const path = `runs/${run}/tokenizer`;
  const [current, status] = [h("p.muted"), h("div", { role: "status" })];
  const describe = (name) =>
    replace(current, name ? `Token ids are decoded with ${name}.` : "No tokenizer yet. Add the policy's tokenizer to show token ids as text.", " Adding one decodes the stored episodes again. Their links and notes are kept.");
  const give = (send) =>
    attempt(status, async () => {
      replace(status, h("div.notice", {}, "Decoding…"));
      controls.disabled = true;
      const done = await send().finally(() => (controls.disabled = false));
      describe(done.tokenizer.name);
      const misfits = done.misfits > 0 && ` It does not fit ${counted(done.misfits, "episode")}, left unchanged.`;
      const unchecked = !done.checked && " No episode could be used to check that it is the right tokenizer.";
      replace(status, h("div.notice.good", {}, `Saved. Decoded ${counted(done.decoded, "episode")}.`, misfits, unchecked));
    });

  async function upload() {
    const [file] = picker.files;
    if (file) await give(async () => (await request(path, { name: file.name }, { method: "PUT", body: file })).json());
    picker.value = "";
  }
  const picker = h("input", { type: "file", accept: ".json", hidden: true, "aria-label": "Tokenizer file", onchange: upload });
  const model = h("input", { required: true, placeholder: "Qwen/Qwen2.5-7B-Instruct", size: 32, autocomplete: "off" });
  const controls = h(
    "fieldset.row",
    {},
    button(".button", "Upload tokenizer.json", () => picker.click()),
    picker,
    field("Or a model on the Hugging Face hub", model),
    h("button.button", { type: "submit" }, "Fetch from the hub"),
  );
  const onsubmit = (event) => (event.preventDefault(), give(() => post(path, { model: model.value })));
  describe(name);
  return h("form.card.tokenizer", { onsubmit }, h("h2", {}, "Tokenizer"), current, controls, status);
}
