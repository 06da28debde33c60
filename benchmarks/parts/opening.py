"""The time from a link to readable text, for an episode of 2,000 messages against one of 4.

Run it as `python benchmarks/opening.py`. It needs Chromium. The episodes are scripted.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent))

from rollscope import Client, NewImport
from tests.serving import serving

SIZES, ROUNDS = (4, 2000), 7
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def episode(size: int) -> str:
    messages = [
        {"role": ("user", "assistant")[n % 2], "content": " ".join(f"w{n * k}" for k in range(70))}
        for n in range(size)
    ]
    return json.dumps({"messages": messages, "reward": 1})


def seconds_to_text(browser: Browser, link: str) -> float:
    with browser.new_context() as cold:
        page = cold.new_page()
        start = time.perf_counter()
        page.goto(link, wait_until="commit")
        page.wait_for_function("() => document.querySelector('.transcript .exact')?.offsetHeight")
        return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder) / "episodes.jsonl"
        file.write_text("\n".join(map(episode, SIZES)))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        with serving(Path(folder) / "data") as url, Client(url) as api:
            api.import_paths([file], NewImport("opening"))
            links = [f"{url}/e/{one.id}" for one in api.episodes("opening").episodes]
            rounds = [[seconds_to_text(browser, link) for link in links] for _ in range(ROUNDS)]
    short, long = map(statistics.median, zip(*rounds, strict=True))
    print(f"{SIZES[0]} messages {short:.2f} s, {SIZES[1]:,} {long:.2f} s: {long / short:.2f}x")


if __name__ == "__main__":
    main()
