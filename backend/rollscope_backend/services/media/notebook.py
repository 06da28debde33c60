"""A notebook that carries its own data, so that it runs anywhere that has numpy.

Whatever comes from an episode is in base64, and so can never be taken for code or markup.
"""

import json
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

_TITLE = """\
# Episodes from Rollscope

The data is in the first cell. The rest needs numpy, and matplotlib for the plots."""

_LOAD = """\
import base64
import io
import json

import numpy as np

arrays = dict(np.load(io.BytesIO(base64.b64decode(ARRAYS)), allow_pickle=False))
episodes = json.loads(arrays["metadata"].item())["episodes"]
for episode in episodes:
    print({name: episode[name] for name in ("key", "id", "run", "turns", "reward", "outcome")})"""

_PLAY = """\
class Videos:
    def _repr_html_(self):
        tag = '<video controls loop style="max-width:100%" src="data:video/mp4;base64,{}"></video>'
        return "".join(tag.format(video) for video in VIDEOS)


Videos()"""

_PLOT = """\
curves = {}
for episode in episodes:
    for key, series in {"turn_reward": {"first_turn": 0}, **episode["series"]}.items():
        values = arrays.get(f"{episode['key']}/{key}")
        if values is not None and values.size:
            turns = series["first_turn"] + np.arange(len(values))
            curves.setdefault(key, []).append((episode["id"], turns, values))

try:
    import matplotlib.pyplot as plt
except ImportError:
    print("Install matplotlib to plot:", ", ".join(curves))
else:
    for key, lines in curves.items():
        figure, axes = plt.subplots(figsize=(9, 2.5))
        for place, (name, turns, values) in enumerate(lines):
            colour = f"C{place}" if len(lines) > 1 else None
            axes.plot(turns, values, color=colour)[0].set_label(name)
        axes.set(title=key, xlabel="turn")
        axes.legend()
        plt.show()"""

_READ = """\
for episode in episodes:
    if (messages := arrays.get(f"{episode['key']}/messages")) is not None:
        print("=====", episode["id"])
        for message in json.loads(messages.item()):
            for part in message["parts"]:
                text = part["text"] if part["type"] in ("text", "reasoning") else part
                print(f"[{message['role']}] {text}".encode(errors="backslashreplace").decode())"""


def write_notebook(arrays: Path, videos: Sequence[Path], has_messages: bool, out: Path) -> None:
    data = f"ARRAYS = {_encoded(arrays)!r}\nVIDEOS = {[_encoded(video) for video in videos]!r}"
    sources = [data, _LOAD, *([_PLAY] if videos else []), _PLOT, *([_READ] if has_messages else [])]
    code: list[dict[str, object]] = [
        {
            "id": f"cell-{place}",
            "cell_type": "code",
            "metadata": {"jupyter": {"source_hidden": True}} if source is data else {},
            "source": source,
            "execution_count": None,
            "outputs": [],
        }
        for place, source in enumerate(sources)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [
            {"id": "title", "cell_type": "markdown", "metadata": {}, "source": _TITLE},
            *code,
        ],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    with out.open("w", encoding="utf-8") as file:
        json.dump(notebook, file, indent=1)


def _encoded(path: Path) -> str:
    return b64encode(path.read_bytes()).decode()
