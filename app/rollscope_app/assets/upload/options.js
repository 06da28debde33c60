// The Import page's options, grouped by the files that they concern.

import { field, h, select } from "../dom.js";

export function optionFields(formats) {
  const count = (name, min = 1) => h("input", { name, type: "number", min, placeholder: "Infer it" });
  const layouts = ["policy-time", "time-env", "env-time"].map((layout) => [layout, layout]);
  const general = [
    field("Format", select({ name: "format" }, [["", "Recognise it"], ...formats.map((one) => [one.name, one.title])])),
    field("Split", select({ name: "split" }, [["", "As the files say"], ["train", "train"], ["eval", "eval"]])),
    field("Rollouts per group", count("group_size")),
    field("Entry of a reward dict", h("input", { name: "reward_key", placeholder: "Infer it" })),
    field("Tokenizer on Hugging Face", h("input", { name: "tokenizer", placeholder: "One among the files" })),
  ];
  const qdax = [
    field("Observation size", count("obs_size")),
    field("Action size", count("action_size")),
    field("Descriptor size", count("descriptor_size", 0)),
    field("Interleaved envs", count("envs")),
    field("Write position", count("write_position", 0)),
    field("Episode length", count("episode_length")),
    field("Axes of a batch", select({ name: "layout" }, [["", "Infer it"], ...layouts])),
  ];
  const section = (title, ...content) => h("details", {}, h("summary", {}, title), content);
  return section("Options", h("div.field-grid", {}, general), section("QDax buffer shapes", h("div.field-grid", {}, qdax)));
}
