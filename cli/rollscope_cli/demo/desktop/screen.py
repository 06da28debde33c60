"""What an app must do to appear on the desktop, and the screen that results."""

from dataclasses import dataclass
from functools import cache
from typing import Protocol

from rollscope_cli.demo.desktop.canvas import Canvas, Control


@dataclass(frozen=True)
class Gesture:
    """An action as an app receives it, with coordinates resolved to the controls under them."""

    type: str
    target: str = ""
    value: str = ""
    """The typed text, the key chord, the scroll direction, or the control dropped on."""


class App(Protocol):
    """One immutable state of an application."""

    def __hash__(self) -> int: ...

    def draw(self, canvas: Canvas) -> None: ...

    def respond(self, gesture: Gesture) -> "App": ...


@dataclass(frozen=True)
class Screen:
    png: bytes
    title: str
    controls: tuple[Control, ...]

    def find(self, name: str) -> Control:
        return {control.name: control for control in self.controls}[name]

    def name_at(self, x: int, y: int) -> str:
        return next((c.name for c in reversed(self.controls) if c.contains(x, y)), "")


@cache
def screen_of(app: App) -> Screen:
    canvas = Canvas()
    app.draw(canvas)
    return Screen(canvas.png(), canvas.title, tuple(canvas.controls))
