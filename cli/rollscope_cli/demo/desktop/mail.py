"""A mail client: an inbox, a reading pane and a form for forwarding."""

from dataclasses import dataclass, replace

from rollscope_cli.demo.desktop.canvas import ACCENT, LINE, MUTED, PANEL, SELECTED, Canvas
from rollscope_cli.demo.desktop.screen import Gesture


@dataclass(frozen=True)
class Letter:
    sender: str
    date: str
    body: tuple[str, ...]
    attachment: str = ""


def _invoice(month: str, date: str, total: str) -> Letter:
    body = (
        f"Your invoice for {month} is attached.",
        f"The total is {total}, due within 30 days.",
        "Please quote the invoice number when you pay.",
    )
    return Letter("Hosting Billing", date, body, f"invoice-{month.lower()}.pdf")


_INBOX = {
    "Lift maintenance on Friday": Letter(
        "Facilities",
        "09:15",
        ("The east lift will be out of service", "from 8:00 until noon. Please use the stairs."),
    ),
    "Your weekly digest": Letter(
        "Team Wiki", "07:30", ("Twelve pages changed last week.", "Most read: Release checklist.")
    ),
    "Invoice for March": _invoice("March", "2 Apr", "$418.20"),
    "Invoice for February": _invoice("February", "3 Mar", "$396.75"),
    "Password expires soon": Letter(
        "IT Service Desk", "27 Feb", ("Your password expires in 14 days.",)
    ),
    "Booking confirmed": Letter("Travel Desk", "24 Feb", ("Your train leaves at 07:52.",)),
    "Room change for planning": Letter("Reception", "20 Feb", ("We have moved to room 4B.",)),
}


@dataclass(frozen=True)
class Mail:
    subject: str = "Lift maintenance on Friday"
    forwarding: bool = False
    to_focused: bool = False
    to: str = ""
    warning: bool = False
    sent: tuple[str, str] | None = None
    """Subject and recipient."""
    deleted: str = ""

    def draw(self, canvas: Canvas) -> None:
        canvas.window("Mail", f"Fwd: {self.subject} - Mail" if self.forwarding else "Inbox - Mail")
        canvas.button((82, 76, 278, 110), "New message", primary=True)
        canvas.sidebar(124, ("Inbox", "Starred", "Drafts", "Sent", "Junk", "Trash"), "Inbox")
        self._draw_list(canvas)
        if self.forwarding:
            self._draw_form(canvas)
        else:
            self._draw_letter(canvas)
        if self.sent:
            canvas.toast(f'"Fwd: {self.sent[0]}" sent to {self.sent[1]}')
        elif self.deleted:
            canvas.toast(f'"{self.deleted}" moved to Trash')
        if self.warning:
            canvas.dialog((430, 250, 850, 420), "This message has no recipient")
            canvas.text(454, 322, "Add at least one address in the To field.", 14, MUTED)
            canvas.button((736, 366, 826, 400), "OK", primary=True)

    def _draw_list(self, canvas: Canvas) -> None:
        canvas.field((304, 76, 606, 110), "Search mail")
        for index, subject in enumerate(s for s in _INBOX if s != self.deleted):
            letter, top = _INBOX[subject], 124 + 74 * index
            box = (291, top, 620, top + 74)
            if subject == self.subject:
                canvas.fill(box, SELECTED)
                canvas.fill((291, top, 294, top + 74), ACCENT)
            canvas.rule(291, 620, top)
            canvas.text(308, top + 17, letter.sender, 15)
            canvas.text(606, top + 17, letter.date, 12, MUTED, "right")
            canvas.text(308, top + 38, subject, 13, ACCENT)
            canvas.text(308, top + 57, letter.body[0], 13, MUTED)
            canvas.control("listitem", subject, box)
        canvas.fill((620, 61, 621, 648), LINE)

    def _draw_letter(self, canvas: Canvas) -> None:
        letter = _INBOX[self.subject]
        for index, name in enumerate(("Reply", "Forward", "Archive", "Delete")):
            canvas.button((644 + 98 * index, 76, 734 + 98 * index, 110), name)
        canvas.rule(621, 1209, 124)
        canvas.text(644, 160, self.subject, 22)
        canvas.tile(662, 212, letter.sender[0], "#7a5bc7", half=18)
        canvas.text(692, 203, letter.sender, 15)
        canvas.text(692, 223, "To: office@example.com", 13, MUTED)
        canvas.text(1184, 203, letter.date, 13, MUTED, "right")
        self._draw_body(canvas, 272)

    def _draw_form(self, canvas: Canvas) -> None:
        canvas.button((644, 76, 734, 110), "Send", primary=True)
        canvas.button((742, 76, 832, 110), "Discard")
        canvas.rule(621, 1209, 124)
        canvas.field((644, 140, 1184, 174), "To", self.to, focused=self.to_focused)
        canvas.field((644, 184, 1184, 218), "Subject", f"Fwd: {self.subject}")
        canvas.text(644, 290, f"Forwarded message from {_INBOX[self.subject].sender}", 13, MUTED)
        canvas.rule(644, 1184, 306)
        self._draw_body(canvas, 332)

    def _draw_body(self, canvas: Canvas, top: int) -> None:
        letter = _INBOX[self.subject]
        for index, line in enumerate(letter.body):
            canvas.text(644, top + 24 * index, line)
        if letter.attachment:
            canvas.rounded((644, top + 90, 880, top + 142), PANEL, border=LINE)
            canvas.tile(672, top + 116, "P", "#c8402f")
            canvas.text(698, top + 107, letter.attachment)
            canvas.text(698, top + 126, "84 KB", 12, MUTED)

    def respond(self, gesture: Gesture) -> "Mail":
        if self.warning:
            return replace(self, warning=gesture != Gesture("click", "OK"))
        match gesture:
            case Gesture("click", subject) if subject in _INBOX:
                return Mail(subject, sent=self.sent, deleted=self.deleted)
            case Gesture("click", "Forward"):
                return replace(self, forwarding=True)
            case Gesture("click", "Delete"):
                return Mail(next(s for s in _INBOX if s != self.subject), deleted=self.subject)
            case Gesture("click", "Discard"):
                return Mail(self.subject)
            case Gesture("click", "To"):
                return replace(self, to_focused=True)
            case Gesture("type", value=text) if self.to_focused:
                return replace(self, to=self.to + text)
            case Gesture("click", "Send") | Gesture("key", value="ctrl+enter") if self.forwarding:
                if not self.to:
                    return replace(self, warning=True)
                return Mail(self.subject, sent=(self.subject, self.to))
        return self
