"""What two cameras see of the cart: the whole track, and a close view that follows it."""

import math

from PIL import Image, ImageDraw

from rollscope_cli.demo.control.cartpole import POLE, TRACK, State

SIZE = (320, 208)


def _scene(state: State, centre: float, pixels_per_metre: float, horizon: int) -> Image.Image:
    def at(x: float, y: float) -> tuple[float, float]:
        return SIZE[0] / 2 + (x - centre) * pixels_per_metre, horizon - y * pixels_per_metre

    def disc(x: float, y: float, radius: float, colour: str) -> None:
        pen.ellipse([at(x - radius, y + radius), at(x + radius, y - radius)], colour)

    picture = Image.new("RGB", SIZE, "#e8f0f7")
    pen = ImageDraw.Draw(picture)
    pen.rectangle([(0, horizon), SIZE], "#c9d1d9")
    for tile in range(-8, 8, 2):
        pen.rectangle([at(tile / 2, 0), (at(tile / 2 + 0.5, 0)[0], SIZE[1])], "#b8c2cc")
    for end in (-TRACK - 0.33, TRACK + 0.33):
        pen.rectangle([at(end - 0.04, 0.35), at(end + 0.04, 0)], "#57606a")
    pen.polygon([at(0, 0), at(-0.07, -0.12), at(0.07, -0.12)], "#009e73")
    x, hinge = state.x, 0.28
    pen.rounded_rectangle([at(x - 0.3, hinge), at(x + 0.3, 0.08)], 3, "#0072b2")
    for wheel in (x - 0.18, x + 0.18):
        disc(wheel, 0.07, 0.07, "#24292f")
    tip = x + POLE * math.sin(state.angle), hinge + POLE * math.cos(state.angle)
    pen.line([at(x, hinge), at(*tip)], "#e69f00", round(0.07 * pixels_per_metre))
    disc(*tip, 0.06, "#d55e00")
    disc(x, hinge, 0.05, "#24292f")
    return picture


def _wide(state: State) -> Image.Image:
    return _scene(state, 0, 56, 150)


def _close(state: State) -> Image.Image:
    return _scene(state, state.x, 125, 182)


CAMERAS = {"close": _close, "wide": _wide}
