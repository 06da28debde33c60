"""The token view's first paint of 50,000 tokens, against 1,000 and against drawing them all."""

import json
from collections.abc import Iterator
from functools import partial
from random import Random

from benchmarks.bench import Bench
from benchmarks.browser import chromium
from benchmarks.program import RUN, import_files, serving
from benchmarks.table import Figure, Row
from benchmarks.timing import interleaved_medians

SHORT, LONG, ROUNDS = 1_000, 50_000, 7
LEAST_GAIN = 3

# From the reply's text to the frame after the paint, in milliseconds.
PAINT = """async ([id, drawsAll]) => {
  const loaded = performance.getEntriesByType("resource").map((entry) => entry.name);
  const { showTokens } = await import(loaded.find((name) => name.includes("tokens/tokens.js")));
  const reply = await (await fetch(`/api/v1/episodes/${id}/traces`)).text();
  const root = document.querySelector(".tokens");
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const stop = new AbortController();
  root.replaceChildren();
  await painted();
  const start = performance.now();
  const traces = JSON.parse(reply);
  if (drawsAll) {
    const sheet = root.appendChild(document.createElement("div"));
    sheet.className = "exact";
    traces[0].texts.forEach((text, at) => {
      const span = sheet.appendChild(document.createElement("span"));
      span.textContent = text;
      span.style.background = `rgb(229 132 41 / ${-traces[0].log_probs[at] / 5})`;
    });
  } else showTokens(root, traces, { turn: null, watch() {} }, stop.signal);
  await painted();
  stop.abort();
  return performance.now() - start;
}"""


def episode(length: int) -> str:
    rng = Random(length)
    texts = rng.choices([" the", " sum", " of", " is", " 42", ",", " so", " we", ".\n"], k=length)
    tokens = {"texts": texts, "log_probs": [-rng.expovariate(1.5) for _ in texts]}
    return json.dumps({"prompt": "q", "response": "a", "reward": length, "tokens": tokens}) + "\n"


def measure(bench: Bench) -> Iterator[Row]:
    with bench.scratch() as folder, chromium() as browser:
        path = folder / "tokens.jsonl"
        path.write_text(episode(SHORT) + episode(LONG))
        import_files(folder / "data", path, new=2)
        with serving(folder / "data") as server:
            ids = {one.reward: one.id for one in server.api.episodes(RUN).episodes}
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.add_init_script("performance.setResourceTimingBufferSize(5000)")
            page.goto(f"{server.url}/episode?id={ids[SHORT]}&view=tokens")
            page.wait_for_selector(".token-sheet")
            cases = [[ids[SHORT], False], [ids[LONG], False], [ids[LONG], True]]
            trials = [partial(page.evaluate, PAINT, case) for case in cases]
            short, long, whole = interleaved_medians(trials, ROUNDS)
    what, ours = f"First paint of {LONG:,} tokens", Figure(long, "ms")
    yield Row(what, ours, Figure(short, "ms", f"{SHORT:,} tokens"))
    yield Row(what, ours, Figure(whole, "ms", "drawing them all"), 1 / LEAST_GAIN)
