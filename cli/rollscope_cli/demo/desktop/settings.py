"""A settings app: pages of switches, one of them long enough to scroll."""

from dataclasses import dataclass, replace

from rollscope_cli.demo.desktop.canvas import LINE, MUTED, Canvas
from rollscope_cli.demo.desktop.screen import Gesture

_PAGES = {
    "Display": (
        ("Night light", "Use warmer colours in the evening"),
        ("Automatic brightness", "Follow the light in the room"),
        ("High dynamic range", "Show more detail in supported video"),
        ("Rotation lock", "Keep the screen in landscape"),
        ("Animations", "Animate windows as they open and close"),
    ),
    "Sound": (
        ("System sounds", "Play a sound for alerts and errors"),
        ("Calendar chime", "Play a sound when an event starts"),
        ("Mono audio", "Combine the left and right channels"),
        ("Noise suppression", "Reduce background noise in calls"),
    ),
    "Notifications": (
        ("Allow notifications", "Get notifications from apps and the system"),
        ("Do not disturb", "Send notifications straight to the notification centre"),
        ("Show on lock screen", "Preview notifications while the device is locked"),
        ("Play a sound", "Chime when a notification arrives"),
        ("Backup", "Banners"),
        ("Browser", "Banners, sounds"),
        ("Calculator", "Banners"),
        ("Calendar", "Banners, sounds, badges"),
        ("Camera", "Banners"),
        ("Mail", "Banners, sounds, badges"),
    ),
}
_SECTIONS = (*_PAGES, "Network", "Bluetooth", "Power", "Storage", "Accounts", "Privacy", "About")
_OFF_BY_DEFAULT = frozenset({"Night light", "High dynamic range", "Mono audio", "Do not disturb"})
_COLOURS = ("#1766c4", "#7a5bc7", "#2e9468", "#c9622b", "#667085")
_VISIBLE_ROWS = 7


@dataclass(frozen=True)
class Settings:
    page: str = "Display"
    first_row: int = 0
    flipped: frozenset[str] = frozenset()

    def draw(self, canvas: Canvas) -> None:
        canvas.window("Settings", f"{self.page} - Settings")
        canvas.field((82, 76, 278, 108), "Find a setting")
        canvas.sidebar(122, _SECTIONS, self.page)
        end = canvas.text(324, 104, "System  ›  ", 24, MUTED)
        canvas.text(end, 104, self.page, 24)
        rows = _PAGES[self.page]
        for index, (name, detail) in enumerate(rows[self.first_row :][:_VISIBLE_ROWS]):
            top = 142 + 70 * index
            canvas.rounded((324, top, 1164, top + 64), "#fafbfc", border=LINE)
            canvas.tile(358, top + 32, name[0], _COLOURS[len(name) % len(_COLOURS)])
            canvas.text(388, top + 22, name, 15)
            canvas.text(388, top + 43, detail, 13, MUTED)
            on = (name in _OFF_BY_DEFAULT) == (name in self.flipped)
            canvas.switch(1096, top + 32, name, on)
        if len(rows) > _VISIBLE_ROWS:
            top = 142 + 484 * self.first_row // len(rows)
            canvas.rounded((1190, top, 1196, top + 484 * _VISIBLE_ROWS // len(rows)), "#aab0ba", 3)

    def respond(self, gesture: Gesture) -> "Settings":
        rows = _PAGES[self.page]
        match gesture:
            case Gesture("click", page) if page in _PAGES:
                return replace(self, page=page, first_row=0)
            case Gesture("click", name) if name in dict(rows):
                return replace(self, flipped=self.flipped ^ {name})
            case Gesture("scroll", value="down"):
                return replace(self, first_row=max(0, len(rows) - _VISIBLE_ROWS))
            case Gesture("scroll", value="up"):
                return replace(self, first_row=0)
        return self
