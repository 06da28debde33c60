// What tokens can be coloured by, and on which scale.

import { h } from "../dom.js";
import { figure } from "../words.js";

// Fixed, so that a colour means the same in every episode. e^-5 is under 1%.
const LEAST_LOG_PROB = -5;
const SCALE_QUANTILE = 0.99;
const SCALE_SAMPLE = 20_000;
const DEEPEST = 72;

const logged = (name) => (trace, at) => trace[name]?.[at] ?? null;

function gap(trace, at) {
  const [rollout, training] = [trace.log_probs?.[at], trace.training_log_probs?.[at]];
  return rollout == null || training == null ? null : training - rollout;
}

const CHANNELS = [
  { name: "log_probs", title: "Log-prob", scale: "surprise" },
  { name: "training_log_probs", title: "Training log-prob", scale: "surprise" },
  { name: "gap", title: "Log-prob gap", scale: "signed", needs: ["log_probs", "training_log_probs"], value: gap, caption: "training − rollout" },
  { name: "entropy", title: "Entropy", scale: "positive" },
  { name: "advantage", title: "Advantage", scale: "signed" },
  { name: "loss_mask", title: "Loss mask", scale: "mask" },
].map((channel) => ({ needs: [channel.name], value: logged(channel.name), ...channel }));

export function channelsOf(traces) {
  return CHANNELS.filter(({ needs }) => traces.some((trace) => needs.every((name) => trace[name])));
}

export function isMasked(trace, at) {
  return trace.loss_mask?.[at] === 0;
}

/** Calls `visit(value, trace, at)` for each token that has a value and is not under mask 0. */
export function eachCounted(traces, channel, visit) {
  for (const trace of traces) {
    for (let at = 0; at < trace.length; at++) {
      const value = isMasked(trace, at) ? null : channel.value(trace, at);
      if (value != null) visit(value, trace, at);
    }
  }
}

/** `level` turns a value into -1 (orange) to 1 (blue). `ends` are the legend's, as [level, words]. */
export function scaleOf(traces, channel) {
  if (channel.scale === "mask") return { level: () => 0.4, ends: null };
  if (channel.scale === "surprise") {
    const level = (value) => Math.min(value / -LEAST_LOG_PROB, 0);
    return { level, ends: [[0, "0, certain"], [-1, `≤ ${figure(LEAST_LOG_PROB)}, unlikely`]] };
  }
  const reach = reachOf(traces, channel);
  const ends =
    channel.scale === "signed"
      ? [[-1, `≤ ${figure(-reach)}`], [1, `≥ ${figure(reach, { signed: true })}`]]
      : [[0, "0"], [1, `≥ ${figure(reach)}`]];
  return { level: (value) => value / reach, ends };
}

export function colour(level) {
  const depth = Math.round(Math.min(Math.abs(level), 1) * DEEPEST);
  return `color-mix(in srgb, var(${level < 0 ? "--low" : "--high"}) ${depth}%, transparent)`;
}

export function legend(channel, scale, hasMasked) {
  const masked = hasMasked && h("span.token.masked", {}, "mask 0, not counted");
  if (!scale.ends) return [h("span.token", { style: `background:${colour(scale.level(1))}` }, "mask 1, trained on"), masked];
  const [[from, left], [to, right]] = scale.ends;
  const stops = [from, (from + to) / 2, to].map(colour).join(",");
  const ramp = h("span.ramp", { style: `background:linear-gradient(to right,${stops})` });
  return [channel.caption && h("span", {}, `${channel.caption}:`), h("span", {}, left), ramp, h("span", {}, right), masked];
}

/** A high quantile of the sizes, so that one outlier does not wash out all other tokens. */
function reachOf(traces, channel) {
  const all = [];
  eachCounted(traces, channel, (value) => value && all.push(Math.abs(value)));
  const stride = Math.ceil(all.length / SCALE_SAMPLE);
  const sizes = Float64Array.from(all.filter((_, index) => index % stride === 0)).sort();
  return Number((sizes[Math.floor(sizes.length * SCALE_QUANTILE)] ?? 1).toPrecision(2));
}
