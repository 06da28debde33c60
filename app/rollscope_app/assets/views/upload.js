// The drop zone and the form of the Import page.

import { Refusal } from "../api.js";
import { button, h, replace } from "../dom.js";
import { go } from "../navigation.js";
import { chosen, dropped, isCheckpoint, roots, runName } from "../upload/picking.js";
import { send } from "../upload/sending.js";
import { bytes, counted } from "../words.js";

export default function ({ runs, run, formats }, signal) {
  let files = [];
  let isNamed = Boolean(run);
  const picker = (label, attributes) => {
    const onchange = () => (add(chosen(input.files)), (input.value = ""));
    const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
    return [input, button(".button", label, () => input.click())];
  };
  const picked = h("p.picked");
  const zone = h(
    "div.drop-zone",
    {},
    h("strong", {}, "Drop files, folders or archives here"),
    h("div.row", {}, picker("Choose files", { multiple: true }), picker("Choose a folder", { webkitdirectory: true })),
    picked,
  );
  const hint = h("span.muted");
  const name = h("input", {
    name: "run",
    value: run,
    list: "run-names",
    required: true,
    maxlength: 200,
    autocomplete: "off",
    oninput: () => ((isNamed = Boolean(name.value)), update()),
  });
  const submit = h("button.button.primary", { type: "submit" }, "Import");
  const status = h("div", { "aria-live": "polite" });
  const fields = h(
    "fieldset",
    {},
    zone,
    h("div.row", {}, field("Run name", name), submit, hint),
    h("datalist", { id: "run-names" }, runs.map((value) => h("option", { value }))),
    h("details", {}, h("summary", {}, "Options"), h("div.row", {}, options(formats))),
  );
  const form = h("form.upload", { onsubmit: start }, fields, status);

  function add(more) {
    files = [...new Map([...files, ...more].map((one) => [one.path, one])).values()];
    if (!isNamed && files.length) name.value = runName(files, runs);
    replace(status, !more.length && h("div.notice.bad", {}, "That holds no files."));
    update();
  }

  function update() {
    const wanted = files.filter((one) => !isCheckpoint(one));
    const left = files.length - wanted.length;
    const clear = button(".button", "Clear", () => ((files = []), update()));
    const words = `${source(files)}: ${counted(wanted.length, "file")}, ${bytes(sizeOf(wanted))}`;
    replace(picked, files.length > 0 && [words, left > 0 && `; ${counted(left, "checkpoint file")} left out`, " ", clear]);
    submit.disabled = !wanted.length;
    const isKnown = runs.includes(name.value.trim());
    hint.textContent = isKnown ? "Adds to the run of this name." : name.value ? "Makes a new run." : "";
  }

  async function start(event) {
    event.preventDefault();
    const { run, ...given } = Object.fromEntries(new FormData(form));
    const options = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
    const wanted = files.filter((one) => !isCheckpoint(one));
    const total = sizeOf(wanted);
    const bar = h("progress", { max: total || 1, value: 0, "aria-label": "Uploading" });
    const words = h("p.muted", {}, "Uploading");
    const onProgress = (sent) => {
      bar.value = sent;
      words.textContent = `Uploading: ${bytes(sent)} of ${bytes(total)}. Stay on this page until it is sent.`;
    };
    fields.disabled = true;
    replace(status, h("div.progress", {}, bar, words));
    try {
      const job = await send(wanted, { run, source: source(files), options }, onProgress, signal);
      go(`import?id=${job.id}`);
    } catch (error) {
      const cause = error instanceof Refusal ? error.message : "The server cannot be reached. Try again.";
      replace(status, h("div.notice.bad", { role: "alert" }, cause));
      fields.disabled = false;
    }
  }

  const listen = (type, listener) => addEventListener(type, listener, { signal });
  listen("beforeunload", (event) => fields.disabled && event.preventDefault());
  listen("dragover", (event) => (event.preventDefault(), zone.classList.add("over")));
  listen("dragleave", () => zone.classList.remove("over"));
  listen("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const fail = (error) => replace(status, h("div.notice.bad", {}, `That cannot be read: ${error.message}`));
    if (!fields.disabled) dropped(event.dataTransfer).then(add, fail);
  });
  update();
  return form;
}

function sizeOf(files) {
  return files.reduce((sum, { file }) => sum + file.size, 0);
}

function source(files) {
  const names = roots(files);
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

function field(label, input) {
  return h("label.field", {}, h("span.label", {}, label), input);
}

function options(formats) {
  const select = (name, choices) =>
    h("select", { name }, choices.map(([value, words]) => h("option", { value }, words)));
  const count = (name, min) => h("input", { name, type: "number", min, placeholder: "Infer it" });
  const layouts = ["policy-time", "time-env", "env-time"].map((layout) => [layout, layout]);
  return [
    field("Format", select("format", [["", "Recognise it"], ...formats.map((one) => [one.name, one.title])])),
    field("Split", select("split", [["", "As the files say"], ["train", "train"], ["eval", "eval"]])),
    field("Rollouts per group", count("group_size", 1)),
    field("Tokenizer on the Hugging Face hub", h("input", { name: "tokenizer", placeholder: "Use one among the files" })),
    field("Entry of a reward dict", h("input", { name: "reward_key", placeholder: "Infer it" })),
    field("QDax obs size", count("obs_size", 1)),
    field("QDax action size", count("action_size", 1)),
    field("QDax descriptor size", count("descriptor_size", 0)),
    field("QDax envs", count("envs", 1)),
    field("QDax write position", count("write_position", 0)),
    field("QDax episode length", count("episode_length", 1)),
    field("QDax layout", select("layout", [["", "Infer it"], ...layouts])),
  ];
}
