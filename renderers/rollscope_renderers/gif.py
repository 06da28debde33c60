"""Writes a GIF frame by frame. Pillow's `save_all` keeps all in memory and merges equal ones."""

from collections.abc import Iterable
from pathlib import Path

from PIL import GifImagePlugin, Image

from rollscope_renderers.engine import Frame

# GIF delays are in hundredths of a second, and browsers play a delay of 1 as 10.
_MAX_FPS = 50


def write_gif(frames: Iterable[Frame], fps: float, out: Path) -> None:
    delay = 100 / min(fps, _MAX_FPS)
    with out.open("wb") as file:
        for number, frame in enumerate(frames):
            image = Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE)
            if number == 0:
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            # Rounding the elapsed time, and not each delay, keeps the total duration right.
            hundredths = round((number + 1) * delay) - round(number * delay)
            file.writelines(
                GifImagePlugin.getdata(image, duration=10 * hundredths, include_color_table=True)
            )
        file.write(b";")
