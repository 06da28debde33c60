"""A file browser: open folders, drag files to the sidebar, rename them in a dialog."""

from dataclasses import dataclass, replace

from rollscope_cli.demo.desktop.canvas import FOLDER, MUTED, SELECTED, WHITE, Canvas
from rollscope_cli.demo.desktop.screen import Gesture

_PLACES = ("Home", "Desktop", "Documents", "Downloads", "Pictures", "Archive", "Shared", "Trash")
# Name, date modified and size.
_LISTINGS = {
    "Documents": (
        ("Contracts", "12 Feb 14:03", "6 items"),
        ("Reports", "4 Apr 16:47", "6 items"),
        ("Templates", "9 Jan 11:20", "3 items"),
        ("budget.xlsx", "7 Apr 09:31", "48 KB"),
        ("floor plan.pdf", "18 Mar 13:12", "1.2 MB"),
        ("notes.txt", "8 Apr 10:05", "3 KB"),
        ("onboarding.docx", "26 Mar 15:40", "112 KB"),
        ("supplier list.xlsx", "2 Apr 08:58", "31 KB"),
    ),
    "Reports": (
        ("annual review.docx", "31 Jan 17:22", "264 KB"),
        ("Q1 summary.pdf", "4 Apr 16:47", "410 KB"),
        ("Q3 summary.pdf", "7 Oct 10:14", "388 KB"),
        ("Q4 summary.pdf", "10 Jan 12:36", "402 KB"),
        ("sales by region.xlsx", "1 Apr 09:09", "77 KB"),
        ("survey results.xlsx", "14 Mar 14:51", "59 KB"),
    ),
}
_KINDS = {
    "pdf": ("PDF document", "#c8402f"),
    "xlsx": ("Spreadsheet", "#2e9468"),
    "docx": ("Document", "#1766c4"),
    "txt": ("Plain text", "#667085"),
}


@dataclass(frozen=True)
class Files:
    folder: str = "Documents"
    selected: str = ""
    draft: str | None = None
    """The text in the rename dialog, while it is open."""
    draft_selected: bool = False
    renamed: tuple[str, str] | None = None
    """Old name and new name."""
    moved: tuple[str, str] | None = None
    """File and destination."""

    def draw(self, canvas: Canvas) -> None:
        canvas.window("Files", f"{self.folder} - Files")
        canvas.sidebar(76, _PLACES, "Documents", icon=FOLDER)
        path = "Home  ›  Documents" + ("  ›  Reports" if self.folder == "Reports" else "")
        canvas.field((308, 76, 900, 110), "Location", path)
        canvas.field((912, 76, 1192, 110), f"Search {self.folder}")
        for x, heading in ((348, "Name"), (720, "Modified"), (890, "Type"), (1150, "Size")):
            canvas.text(x, 138, heading, 13, MUTED)
        canvas.rule(308, 1192, 154)
        rows = [row for row in _LISTINGS[self.folder] if not self.moved or row[0] != self.moved[0]]
        for index, row in enumerate(rows):
            self._draw_row(canvas, 160 + 38 * index, *row)
        status = f"{len(rows)} items" + ("  ·  1 selected" if self.selected else "")
        canvas.text(312, 632, status, 13, MUTED)
        if self.moved:
            canvas.toast(f'Moved "{self.moved[0]}" to {self.moved[1]}')
        if self.draft is not None:
            canvas.dialog((420, 230, 860, 430), "Rename file")
            canvas.text(444, 300, "New name", 13, MUTED)
            box = (444, 314, 836, 348)
            canvas.field(box, "New name", self.draft, focused=True, selected=self.draft_selected)
            canvas.button((638, 376, 732, 410), "Cancel")
            canvas.button((742, 376, 836, 410), "Rename", primary=True)

    def _draw_row(self, canvas: Canvas, top: int, name: str, modified: str, size: str) -> None:
        box, y = (308, top, 1192, top + 38), top + 19
        if name == self.selected:
            canvas.rounded(box, SELECTED)
        kind, colour = _KINDS.get(name.rpartition(".")[2], ("Folder", FOLDER))
        if kind == "Folder":
            canvas.folder(318, y)
        else:
            canvas.rounded((320, y - 10, 336, y + 10), colour, 2)
            for offset in (-4, 0, 4):
                canvas.fill((323, y + offset, 333, y + offset + 1), WHITE)
        shown = self.renamed[1] if self.renamed and self.renamed[0] == name else name
        canvas.text(348, y, shown)
        canvas.text(720, y, modified, 13, MUTED)
        canvas.text(890, y, kind, 13, MUTED)
        canvas.text(1176, y, size, 13, MUTED, "right")
        canvas.control("listitem", shown, box)

    def respond(self, gesture: Gesture) -> "Files":
        if self.draft is not None:
            return self._respond_in_dialog(gesture, self.draft)
        names = [row[0] for row in _LISTINGS[self.folder]]
        match gesture:
            case Gesture("double_click", "Reports"):
                return replace(self, folder="Reports", selected="")
            case Gesture("click", name) if name in names:
                return replace(self, selected=name)
            case Gesture("drag", name, place) if name in names and place in _PLACES:
                return replace(self, selected="", moved=(name, place))
            case Gesture("key", value="f2") if self.selected:
                return replace(self, draft=self.selected)
        return self

    def _respond_in_dialog(self, gesture: Gesture, draft: str) -> "Files":
        match gesture:
            case Gesture("key", value="ctrl+a"):
                return replace(self, draft_selected=True)
            case Gesture("type", value=text):
                kept = "" if self.draft_selected else draft
                return replace(self, draft=kept + text, draft_selected=False)
            case Gesture("click", "Rename") | Gesture("key", value="enter"):
                return Files(self.folder, self.selected, renamed=(self.selected, draft))
            case Gesture("click", "Cancel"):
                return Files(self.folder, self.selected)
        return self
