"""Draws a GUI agent's actions on the screenshot that it saw."""

import math
import textwrap
from collections.abc import Sequence

from PIL import Image, ImageDraw

from rollscope import wire
from rollscope.model import Action
from rollscope_renderers.text import font

MARKER_COLOUR = (230, 0, 126)
_CAPTION_LENGTH = 120

Point = tuple[float, float]


def draw_actions(screen: Image.Image, actions: Sequence[Action]) -> None:
    draw = ImageDraw.Draw(screen)
    radius = max(5, round(max(screen.size) / 80))
    captions, points = [], []
    for action in actions:
        start = _place(action.x, action.y, action, screen.size)
        end = _place(action.end_x, action.end_y, action, screen.size)
        placed = [point for point in (start, end) if point]
        inside = [(min(max(x, 0), screen.width), min(max(y, 0), screen.height)) for x, y in placed]
        if len(inside) == 2:
            draw.line(inside, MARKER_COLOUR, max(2, radius // 4))
        for point in inside:
            draw.circle(point, radius + 1, outline="white", width=max(2, radius // 4) + 2)
            draw.circle(point, radius, outline=MARKER_COLOUR, width=max(2, radius // 4))
            draw.circle(point, max(1, radius // 4), fill=MARKER_COLOUR)
        captions.append(_words(action) + ("" if inside == placed else " (outside the screen)"))
        points += inside
    _caption(screen, captions, at_top=any(y > 0.75 * screen.height for _, y in points))


def _place(x: float | None, y: float | None, action: Action, size: Point) -> Point | None:
    width, height = action.viewport or size
    if x is None or y is None or not (width and height):
        return None
    point = (x * size[0] / width, y * size[1] / height)
    return point if all(map(math.isfinite, point)) else None


def _words(action: Action) -> str:
    numbers = [f"{value:,.10g}" for value in (action.amount, action.price) if value is not None]
    typed = action.text and f'"{_short(action.text)}"'
    named = [action.kind.replace("_", " "), action.target, action.key, action.direction]
    words = [*(_short(word) for word in named if word), *numbers, typed]
    return wire.printable(" ".join(word for word in words if word)).replace("\n", "\\n")


def _short(text: str) -> str:
    return text if len(text) <= _CAPTION_LENGTH else f"{text[:_CAPTION_LENGTH]}..."


def _caption(screen: Image.Image, captions: list[str], at_top: bool) -> None:
    size = max(9, round(max(screen.size) / 55))
    columns = max(8, int(screen.width / (0.62 * size)))
    lines = [line for caption in captions for line in textwrap.wrap(caption, columns)]
    room = max(1, screen.height // (6 * size))
    text = "\n".join(lines[:room]) + (" ..." if len(lines) > room else "")
    draw = ImageDraw.Draw(screen, "RGBA")
    _, _, width, height = draw.textbbox((0, 0), text, font(size))
    margin = size // 3
    top = 0 if at_top else screen.height - height - 2 * margin
    draw.rectangle((0, top, width + 2 * margin, top + height + 2 * margin), (0, 0, 0, 200))
    draw.text((margin, top + margin), text, "white", font(size))
