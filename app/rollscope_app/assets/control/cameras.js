// An episode's cameras. They never play by themselves: each seeks to the cursor's frame, and all
// are painted together once the last has it, so they cannot drift apart.

import { address } from "../api.js";
import { h } from "../dom.js";
import { frameRate, lastTurn } from "../replay/turns.js";

const LARGEST_CANVAS = 1600;

export function cameras(episode, cursor, signal) {
  const all = episode.frame_streams.map((stream) => new Camera(episode, stream, signal));
  const last = lastTurn(episode);
  const root = h("div.cameras", { "data-count": all.length }, all.map((camera) => camera.node));
  let shown = null;
  let isBusy = false;

  async function catchUp() {
    if (isBusy) return;
    isBusy = true;
    for (let turn; shown !== (turn = Math.min(cursor.turn, last)) && !signal.aborted; shown = turn) {
      const frames = await Promise.all(all.map((camera) => camera.fetch(turn)));
      all.forEach((camera, index) => camera.paint(frames[index]));
      root.dataset.turn = turn;
    }
    isBusy = false;
  }
  cursor.watch(catchUp);
  catchUp();
  return root;
}

class Camera {
  constructor(episode, stream, signal) {
    const known = stream.clip?.video ?? stream.images.find(Boolean) ?? { width: 16, height: 9 };
    const [width, height] = stream.clip?.crop?.slice(2) ?? [known.width, known.height];
    const shrink = Math.min(LARGEST_CANVAS / Math.max(width, height), 1);
    const path = `episodes/${episode.id}`;
    const src = address(`${path}/video`, { camera: stream.camera });
    Object.assign(this, { stream, path, width, height });
    this.video = h("video", { src, preload: "auto", muted: true, playsinline: true });
    this.canvas = h("canvas", { width: Math.ceil(width * shrink), height: Math.ceil(height * shrink) });
    this.remark = h("div.missing", {}, "Loading…");
    const name = episode.frame_streams.length > 1 && h("figcaption.label", {}, stream.camera);
    const screen = h("div.screen", { style: `--aspect: ${width / height}` }, this.canvas, this.remark);
    this.node = h("figure.camera", {}, h("div.stage", {}, screen), name);
    signal.addEventListener("abort", () => (this.video.removeAttribute("src"), this.video.load()));
  }

  /** Something to paint, or the words for why there is nothing. */
  async fetch(turn) {
    const { stream, video } = this;
    if (stream.clip ? turn >= stream.clip.frames : !stream.images[turn]) return "This frame was not recorded";
    if (video.readyState > 0 && !video.error) {
      // The start of a frame's interval often rounds to the frame before.
      video.currentTime = (turn + 0.5) / frameRate(stream);
      await new Promise((resolve) => (video.onseeked = video.onerror = resolve));
      if (!video.error) return video;
    }
    // Single frames stand in while the video is being made, and in a browser that cannot play it.
    const image = h("img", { src: address(`${this.path}/frames/${turn}`, { camera: stream.camera }) });
    return image.decode().then(() => image, () => "This frame could not be loaded");
  }

  paint(frame) {
    const { canvas, remark } = this;
    remark.hidden = typeof frame !== "string";
    if (!remark.hidden) return void (remark.textContent = frame);
    // The video is padded to an even size.
    const source = frame === this.video ? [this.width, this.height] : [frame.naturalWidth, frame.naturalHeight];
    canvas.getContext("2d").drawImage(frame, 0, 0, ...source, 0, 0, canvas.width, canvas.height);
  }
}
