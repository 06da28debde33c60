"""A scripted run in which every episode has a text and a picture of its own."""

import base64
import hashlib
import io
import json
import random
import tempfile
import zipfile
from pathlib import Path

from PIL import Image

from rollscope import wire
from rollscope.episodes import EpisodeQuery
from rollscope.exports import ExportQuery

STEPS, PER_STEP = 12, 4
EPISODES = STEPS * PER_STEP


def picture(number):
    out = io.BytesIO()
    Image.frombytes("L", (64, 64), random.Random(number).randbytes(4096)).save(out, "PNG")
    return out.getvalue()


def blob(number):
    return hashlib.sha256(picture(number)).hexdigest()


def rollout(number):
    return {
        "rollscope": 1,
        "train_step": number // PER_STEP,
        "group": "g",
        "prompt": f"Task {number // PER_STEP % 3}",
        "response": f"Answer {number}; {random.Random(number).randbytes(4000).hex()}",
        "reward": number,
        "screenshots": [base64.b64encode(picture(number)).decode()],
    }


def write_steps(folder, steps=range(STEPS)):
    folder.mkdir(exist_ok=True)
    for step in steps:
        rows = map(rollout, range(step * PER_STEP, (step + 1) * PER_STEP))
        (folder / f"{step}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder


def contents(client, run="run"):
    """Every episode's fields, text and source record, and every picture's bytes."""
    key = client.run(run).id.encode()
    with tempfile.TemporaryDirectory() as folder:
        client.export(run, ExportQuery(format="archive"), Path(folder, "run.zip"))
        with zipfile.ZipFile(Path(folder, "run.zip")) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    listed = wire.encode(client.episodes(run, EpisodeQuery(limit=5000)).episodes)
    lines = files.pop("episodes.jsonl").replace(key, b"KEY").splitlines()
    return {
        "fields": json.loads(listed.replace(key, b"KEY")),
        "episodes": [json.loads(line) for line in lines],
        "pictures": files,
    }
