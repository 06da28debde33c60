// The Import page's options, grouped by the files that they concern.

import { field, h, select } from "../dom.js";
import { REPLACE, RESET } from "./flags.js";

export function optionFields(formats) {
  const count = (name, min = 1) => h("input", { name, type: "number", min, placeholder: "Auto-detect" });
  const layouts = ["policy-time", "time-env", "env-time"].map((layout) => [layout, layout]);
  const general = [
    field("Format", select({ name: "format" }, [["", "Auto-detect"], ...formats.map((one) => [one.name, one.title])])),
    field("Split", select({ name: "split" }, [["", "From the files"], ["train", "train"], ["eval", "eval"]])),
    field("Episodes per group", count("group_size")),
    field("Reward key (if reward is a dict)", h("input", { name: "reward_key", placeholder: "Auto-detect" })),
    field("Tokenizer on Hugging Face", h("input", { name: "tokenizer", placeholder: "Default: one in the upload" })),
  ];
  const qdax = [
    field("Observation size", count("obs_size")),
    field("Action size", count("action_size")),
    field("Descriptor size", count("descriptor_size", 0)),
    field("Interleaved envs", count("envs")),
    field("Write position", count("write_position", 0)),
    field("Episode length", count("episode_length")),
    field("Batch axis order", select({ name: "layout" }, [["", "Auto-detect"], ...layouts])),
  ];
  const section = (title, ...content) => h("details", {}, h("summary", {}, title), content);
  const check = (name, label) => h("label", {}, h("input", { name, type: "checkbox" }), label);
  const switches = h("div.switches", {}, check("replace", REPLACE), check("reset_options", RESET));
  return section("Options", h("div.field-grid", {}, general), switches, section("QDax buffer shapes", h("div.field-grid", {}, qdax)));
}
