"""Draws windows and widgets, and records where each control is."""

import struct
import zlib
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 1280, 720

INK = "#1c1f24"
MUTED = "#646b76"
LINE = "#d9dce1"
PANEL = "#f2f4f7"
WHITE = "#ffffff"
ACCENT = "#1766c4"
SELECTED = "#dbe9fa"
FOLDER = "#f0b93a"

Box = tuple[int, int, int, int]
"""Left, top, right, bottom, in pixels."""

WINDOW: Box = (70, 24, 1210, 656)
_PINNED = (("Files", "#d9961a"), ("Mail", ACCENT), ("Settings", "#667085"), ("Notes", "#2e9468"))


@dataclass(frozen=True)
class Control:
    role: str
    name: str
    box: Box

    def contains(self, x: int, y: int) -> bool:
        left, top, right, bottom = self.box
        return left <= x < right and top <= y < bottom


class Canvas:
    def __init__(self) -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT))
        self.title = ""
        self.controls: list[Control] = []

    def window(self, app: str, title: str) -> None:
        """Start a screen: wallpaper, taskbar and an empty window with a sidebar."""
        self.title = title
        self.image = _backdrop(app).copy()
        self.text(110, 42, title, 13)

    def control(self, role: str, name: str, box: Box) -> None:
        self.controls.append(Control(role, name, box))

    def fill(self, box: Box, colour: str) -> None:
        self.image.paste(colour, box)

    def rule(self, left: int, right: int, y: int) -> None:
        self.fill((left, y, right, y + 1), LINE)

    def rounded(self, box: Box, colour: str, radius: int = 5, border: str | None = None) -> None:
        left, top, right, bottom = box
        if border:
            self.rounded(box, border, radius)
            self.rounded((left + 1, top + 1, right - 1, bottom - 1), colour, radius - 1)
            return
        self.fill((left + radius, top, right - radius, bottom), colour)
        self.fill((left, top + radius, right, bottom - radius), colour)
        for x in (left, right - 2 * radius):
            for y in (top, bottom - 2 * radius):
                self.image.paste(colour, (x, y), _disc(radius))

    def text(
        self,
        x: int,
        y: int,
        text: str,
        size: int = 14,
        colour: str = INK,
        align: Literal["left", "centre", "right"] = "left",
    ) -> int:
        """Draw one line, vertically centred on y, and return where it ends."""
        mask = _text_mask(text, size)
        x -= {"left": 0, "centre": mask.width // 2, "right": mask.width}[align]
        self.image.paste(colour, (x, y - size), mask)
        return x + mask.width

    def tile(self, x: int, y: int, letter: str, colour: str, half: int = 14) -> None:
        self.rounded((x - half, y - half, x + half, y + half), colour, 6)
        self.text(x, y, letter, half + 1, WHITE, "centre")

    def button(self, box: Box, name: str, primary: bool = False) -> None:
        left, top, right, bottom = box
        self.rounded(box, ACCENT if primary else WHITE, border=ACCENT if primary else "#c3c8d0")
        ink = WHITE if primary else INK
        self.text((left + right) // 2, (top + bottom) // 2, name, 14, ink, "centre")
        self.control("button", name, box)

    def field(
        self, box: Box, name: str, value: str = "", focused: bool = False, selected: bool = False
    ) -> None:
        left, top, _, bottom = box
        y = (top + bottom) // 2
        self.rounded(box, WHITE, border=ACCENT if focused else "#c3c8d0")
        if selected:
            self.fill((left + 9, y - 10, left + 11 + _text_mask(value, 14).width, y + 10), ACCENT)
        if value or focused:
            end = self.text(left + 10, y, value, 14, WHITE if selected else INK)
            if focused and not selected:
                self.fill((end, y - 9, end + 1, y + 9), INK)
        else:
            self.text(left + 10, y, name, 14, "#8b919b")
        self.control("textbox", name, box)

    def switch(self, x: int, y: int, name: str, on: bool) -> None:
        box = (x, y - 11, x + 44, y + 11)
        self.rounded(box, ACCENT if on else WHITE, 11, border=ACCENT if on else MUTED)
        knob = x + (26 if on else 4)
        self.rounded((knob, y - 7, knob + 14, y + 7), WHITE if on else MUTED, 7)
        self.text(x - 12, y, "On" if on else "Off", 14, INK, "right")
        self.control("switch", name, box)

    def sidebar(self, top: int, names: tuple[str, ...], current: str, icon: str = MUTED) -> None:
        for index, name in enumerate(names):
            y = top + 38 * index
            box = (80, y, 280, y + 36)
            if name == current:
                self.rounded(box, SELECTED)
                self.fill((80, y + 9, 83, y + 27), ACCENT)
            if icon == FOLDER:
                self.folder(94, y + 18)
            else:
                self.rounded((96, y + 11, 110, y + 25), PANEL, 4, border=icon)
                self.rounded((100, y + 15, 106, y + 21), icon, 3)
            self.text(124, y + 18, name)
            self.control("treeitem", name, box)

    def folder(self, x: int, y: int) -> None:
        self.rounded((x, y - 9, x + 10, y), "#d9961a", 2)
        self.rounded((x, y - 6, x + 20, y + 8), FOLDER, 2)

    def dialog(self, box: Box, title: str) -> None:
        """Open a modal dialog, which disables every control behind it."""
        self.image = self.image.point([value * 3 // 4 for value in range(256)] * 3)
        self.controls.clear()
        self.rounded(box, WHITE, 8, border="#9aa1ac")
        self.text(box[0] + 24, box[1] + 34, title, 19)

    def toast(self, message: str) -> None:
        half = _text_mask(message, 14).width // 2 + 20
        self.rounded((750 - half, 584, 750 + half, 622), "#2b303a", 6)
        self.text(750, 603, message, 14, WHITE, "centre")

    def png(self) -> bytes:
        """Encode with one fixed filter; Pillow tries several per row and is far slower."""
        pixels = np.asarray(self.image).reshape(HEIGHT, WIDTH * 3)
        rows = np.zeros((HEIGHT, 1 + WIDTH * 3), np.uint8)
        rows[:, 1:] = pixels
        header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
        chunks = ((b"IHDR", header), (b"IDAT", zlib.compress(rows.data, 3)), (b"IEND", b""))
        return b"\x89PNG\r\n\x1a\n" + b"".join(
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
            for kind, data in chunks
        )


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _text_mask(text: str, size: int) -> Image.Image:
    """Text as a mask. Drawn at double size, because the built-in font spaces small text badly."""
    font = _font(size * 2)
    mask = Image.new("L", (int(font.getlength(text)) + 2, size * 4))
    ImageDraw.Draw(mask).text((0, size * 2), text, 255, font, anchor="lm")
    return mask.reduce(2)


@cache
def _disc(radius: int) -> Image.Image:
    mask = Image.new("L", (radius * 8, radius * 8))
    ImageDraw.Draw(mask).ellipse((0, 0, radius * 8 - 1, radius * 8 - 1), 255)
    return mask.reduce(4)


@cache
def _backdrop(app: str) -> Image.Image:
    canvas = Canvas()
    for y in range(0, HEIGHT, 8):
        canvas.fill((0, y, WIDTH, y + 8), f"rgb({28 + y // 18},{66 + y // 10},{122 + y // 12})")

    canvas.fill((0, 676, WIDTH, HEIGHT), "#e6eaf0")
    for x, y in ((18, 688), (29, 688), (18, 699), (29, 699)):
        canvas.fill((x, y, x + 9, y + 9), ACCENT)
    canvas.field((54, 683, 254, 713), "Search")
    for index, (name, colour) in enumerate(_PINNED):
        x = 292 + 44 * index
        canvas.tile(x, 696, name[0], colour)
        if name == app:
            canvas.fill((x - 9, 714, x + 9, 717), ACCENT)
    for bar in range(4):
        canvas.fill((1146 + 5 * bar, 701 - 3 * bar, 1149 + 5 * bar, 705), INK)
    canvas.text(1264, 690, "10:42", 12, INK, "right")
    canvas.text(1264, 706, "Tue 8 April", 12, INK, "right")

    canvas.rounded(WINDOW, PANEL, 8, border="#8d97a6")
    canvas.fill((290, 60, 1209, 648), WHITE)
    canvas.fill((290, 60, 291, 648), LINE)
    canvas.rule(71, 1209, 60)
    canvas.tile(92, 42, app[0], dict(_PINNED)[app], half=9)
    draw = ImageDraw.Draw(canvas.image)
    draw.line((1088, 42, 1098, 42), INK)
    draw.rectangle((1134, 37, 1144, 47), outline=INK)
    draw.line((1180, 37, 1190, 47), INK)
    draw.line((1180, 47, 1190, 37), INK)
    return canvas.image
