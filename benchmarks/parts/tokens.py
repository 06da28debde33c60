"""The token view's first paint of 50,000 tokens, against 1,000 and against drawing them all.

Run it as `python benchmarks/tokens.py`. It needs Chromium, and exits with 1 if the view is not
several times quicker than drawing every token. The tokens are scripted.
"""

import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from random import Random

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent))

from rollscope.client import Client
from rollscope.queries import EpisodeQuery, NewImport
from tests.serving import serving

SHORT, LONG, ROUNDS = 1_000, 50_000, 7
LEAST_GAIN = 3
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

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


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder) / "data") as url,
        Client(url) as client,
        sync_playwright() as playwright,
    ):
        path = Path(folder) / "tokens.jsonl"
        path.write_text(episode(SHORT) + episode(LONG))
        client.import_paths([path], NewImport("tokens"))
        ids = {one.reward: one.id for one in client.episodes("tokens", EpisodeQuery()).episodes}
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script("performance.setResourceTimingBufferSize(5000)")
        page.goto(f"{url}/episode?id={ids[SHORT]}&view=tokens")
        page.wait_for_selector(".token-sheet")
        cases = [[ids[SHORT], False], [ids[LONG], False], [ids[LONG], True]]
        rounds = [[page.evaluate(PAINT, case) for case in cases] for _ in range(ROUNDS)]
    short, long, whole = map(statistics.median, zip(*rounds, strict=True))
    print(f"{LONG:,} tokens paint in {long:.0f} ms: {long / short:.1f}x the time of {SHORT:,}")
    print(f"Drawing them all takes {whole / long:.1f}x as long (at least {LEAST_GAIN})")
    return int(whole / long < LEAST_GAIN)


if __name__ == "__main__":
    sys.exit(main())
