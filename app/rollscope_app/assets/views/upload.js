// The drop zone and the form of the Import page.

import { attempt } from "../api.js";
import { button, field, h, replace } from "../dom.js";
import { go } from "../navigation.js";
import { optionFields } from "../upload/options.js";
import { chosen, dropped, isCheckpoint, roots, runName } from "../upload/picking.js";
import { previewPanel } from "../upload/preview.js";
import { discard, preview, send, start } from "../upload/sending.js";
import { bytes, counted } from "../words.js";

export default function ({ runs, run, formats }, signal) {
  let files = [];
  let job = null;
  let asked = 0;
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
  const look = button(".button", "Preview", () => form.reportValidity() && proceed(false));
  const panel = previewPanel();
  const status = h("div", { "aria-live": "polite" });
  const fields = h(
    "fieldset",
    {},
    zone,
    h("div.row", {}, field("Run name", name), submit, look, hint),
    h("datalist", { id: "run-names" }, runs.map((value) => h("option", { value }))),
    optionFields(formats),
    status,
    panel.node,
  );
  const form = h("form.upload", { onsubmit: (event) => (event.preventDefault(), proceed(true)), onchange: refresh }, fields);

  function add(more) {
    forget();
    files = [...new Map([...files, ...more].map((one) => [one.path, one])).values()];
    if (!isNamed && files.length) name.value = runName(files, runs);
    replace(status, !more.length && h("div.notice.bad", {}, "No files were found in that selection."));
    update();
  }

  function update() {
    const wanted = files.filter((one) => !isCheckpoint(one));
    const left = files.length - wanted.length;
    const clear = button(".button", "Clear", () => ((files = []), forget(), update()));
    const words = `${source(files)}: ${counted(wanted.length, "file")}, ${bytes(sizeOf(wanted))}`;
    replace(picked, files.length > 0 && [words, left > 0 && `; ${counted(left, "checkpoint file")} left out`, " ", clear]);
    submit.disabled = look.disabled = !wanted.length;
    const isKnown = runs.includes(name.value.trim());
    hint.textContent = isKnown ? "Adds to the run of this name." : name.value ? "Creates a new run." : "";
  }

  function newImport() {
    const { run, ...given } = Object.fromEntries([...form.elements].filter((one) => one.name).map((one) => [one.name, one.value]));
    const options = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
    return { run, source: source(files), options: { ...options, map: panel.map() } };
  }

  function forget() {
    if (job) discard(job);
    job = null;
    asked++;
    panel.clear();
  }

  async function upload() {
    const wanted = files.filter((one) => !isCheckpoint(one));
    const total = sizeOf(wanted);
    const bar = h("progress", { max: total || 1, value: 0, "aria-label": "Uploading" });
    const words = h("p.muted", {}, "Uploading");
    const onProgress = (sent) => {
      bar.value = sent;
      words.textContent = `Uploading: ${bytes(sent)} of ${bytes(total)}. Stay on this page until it is sent.`;
    };
    replace(status, h("div.progress", {}, bar, words));
    job = await send(wanted, newImport(), onProgress, signal);
    words.textContent = "Inspecting the files";
  }

  /** Files are sent once. Where fields are assumed or missing, the user sees them first. */
  async function proceed(isImport) {
    fields.disabled = true;
    await attempt(status, async () => {
      if (!job) await upload();
      const found = (!isImport || panel.node.hidden) && (await preview(job, newImport().options, isImport));
      if (found && (found.unclear || !isImport)) {
        panel.show(found);
        replace(status);
        return;
      }
      const started = await start(job, newImport());
      job = null;
      go(`import?id=${started.id}`);
    });
    fields.disabled = false;
  }

  function refresh(event) {
    if (panel.node.hidden || event.target === name) return;
    const mine = ++asked;
    attempt(status, async () => {
      const found = await preview(job, newImport().options);
      if (mine === asked) panel.show(found);
    });
  }

  const listen = (type, listener) => addEventListener(type, listener, { signal });
  listen("beforeunload", (event) => fields.disabled && event.preventDefault());
  listen("pagehide", forget);
  signal.addEventListener("abort", forget);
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
