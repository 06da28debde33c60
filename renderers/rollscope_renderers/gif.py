"""Animated GIF, frame by frame. Pillow's `save_all` holds them all, and merges equal ones."""

from collections.abc import Iterable
from pathlib import Path

from PIL import GifImagePlugin, Image

from rollscope_renderers.engine import Frame

# Delays count in hundredths of a second, and browsers take 1 for 10.
_MAX_FPS = 50


def write_gif(frames: Iterable[Frame], fps: float, out: Path) -> None:
    delay = 100 / min(fps, _MAX_FPS)
    with out.open("wb") as file:
        for number, frame in enumerate(frames):
            picture = Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE)
            if number == 0:
                file.writelines(GifImagePlugin.getheader(picture.copy(), info={"loop": 0})[0])
            # Rounding the clock, and not each delay, keeps the whole at the right length.
            hundredths = round((number + 1) * delay) - round(number * delay)
            file.writelines(
                GifImagePlugin.getdata(picture, duration=10 * hundredths, include_color_table=True)
            )
        file.write(b";")
