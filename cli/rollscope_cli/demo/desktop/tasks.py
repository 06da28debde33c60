"""The desktop tasks, each with scripts for the ways an agent solves or fails it."""

from dataclasses import replace

from rollscope_cli.demo.desktop.files import Files
from rollscope_cli.demo.desktop.mail import Mail
from rollscope_cli.demo.desktop.play import DesktopTask, Intent
from rollscope_cli.demo.desktop.settings import Settings


def _click(target: str, why: str) -> Intent:
    return Intent("click", target, why=why)


def _key(chord: str, why: str) -> Intent:
    return Intent("key", value=chord, why=why)


def _type(text: str, why: str) -> Intent:
    return Intent("type", value=text, why=why)


def _done(why: str) -> Intent:
    return Intent("done", why=why)


def _mute_calendar() -> DesktopTask:
    page = _click("Notifications", "Per-app switches should be on the Notifications page.")
    down = Intent("scroll", value="down", why="Calendar is not visible yet. I'll scroll down.")
    up = Intent("scroll", value="up", why="I may have gone past it. Scrolling back up.")
    switch = _click("Calendar", "The Calendar switch is on. Clicking it will turn it off.")
    short = replace(switch, miss=(-31, 2))
    again = replace(short, why="The switch still says On. I'll click it again.")
    retry = _click("Calendar", "Nothing changed, so I hit the label. Aiming further right.")
    sound = _click("Sound", "Calendar alerts might be listed under Sound.")
    done = _done("Calendar notifications are now off.")
    return DesktopTask(
        "settings-mute-calendar",
        "settings",
        "Turn off notifications from Calendar, and leave the other apps as they are.",
        Settings(),
        lambda app: isinstance(app, Settings) and app.flipped == {"Calendar"},
        {
            "direct": (page, down, switch, done),
            "detour": (sound, page, down, switch, done),
            "miss_then_retry": (page, down, short, retry, done),
            "stuck": (page, down, short, again),
            "wrong_row": (page, down, replace(switch, miss=(3, -68)), done),
            "everything_off": (page, _click("Allow notifications", "This turns them off."), done),
            "wanders": (sound, page, *(down, up) * 7),
        },
    )


def _forward_invoice() -> DesktopTask:
    address = "accounts@example.com"
    march = _click("Invoice for March", "The March invoice is third in the inbox. Opening it.")
    forward = _click("Forward", "The message is open and has its attachment. Now Forward.")
    focus = _click("To", "The To field is empty and needs the focus before I type.")
    enter = _type(address, "Entering the address from the task.")
    send = _click("Send", "The recipient and subject are filled in, so I can send it.")
    chord = _key("ctrl+enter", "The form is complete. Ctrl+Enter sends it.")
    dismiss = _click("OK", "The address did not go in. I'll close this warning and retype it.")
    typo = replace(enter, value="account@example.com")
    done = _done("The invoice has been forwarded.")
    return DesktopTask(
        "mail-forward-invoice",
        "mail",
        f"Forward the March invoice to {address}.",
        Mail(),
        lambda app: isinstance(app, Mail) and app.sent == ("Invoice for March", address),
        {
            "direct": (march, forward, focus, enter, send, done),
            "shortcut": (march, forward, focus, enter, chord, done),
            "recovers": (march, forward, enter, send, dismiss, focus, enter, send, done),
            "wrong_month": (replace(march, miss=(6, 44)), forward, focus, enter, send, done),
            "typo": (march, forward, focus, typo, chord, done),
            "discards": (march, forward, focus, enter, replace(send, miss=(58, 1)), done),
            "unparsable": (march, forward, Intent("error")),
        },
    )


def _archive_report() -> DesktopTask:
    enter = Intent("double_click", "Reports", why="The summary should be inside Reports.")
    select = _click("Reports", "Clicking Reports to open it.")
    pick = _click("Q3 summary.pdf", "There are three summaries. Selecting the one for Q3.")
    drag = Intent("drag", "Q3 summary.pdf", "Archive", "Dragging it onto Archive in the sidebar.")
    done = _done("The file has left Reports, so the move worked.")
    return DesktopTask(
        "files-archive-report",
        "files",
        "Move Q3 summary.pdf from the Reports folder to Archive.",
        Files(),
        lambda app: isinstance(app, Files) and app.moved == ("Q3 summary.pdf", "Archive"),
        {
            "direct": (enter, drag, done),
            "careful": (select, enter, pick, drag, done),
            "wrong_folder": (enter, pick, replace(drag, miss=(-4, 25)), done),
            "wrong_file": (enter, replace(drag, target="Q4 summary.pdf"), done),
            "stuck": (select, select, select),
        },
    )


def _rename_notes() -> DesktopTask:
    name = "kickoff-notes.txt"
    pick = _click("notes.txt", "notes.txt is in this folder. Selecting it first.")
    dialog = _key("f2", "F2 should start a rename.")
    clear = _key("ctrl+a", "The old name is still in the box. Selecting it so typing replaces it.")
    enter = _type(name, "Typing the new name.")
    confirm = _click("Rename", "The name is entered. Confirming with Rename.")
    done = _done("The dialog has closed and the file is renamed.")
    return DesktopTask(
        "files-rename-notes",
        "files",
        f"Rename notes.txt in Documents to {name}.",
        Files(),
        lambda app: isinstance(app, Files) and app.renamed == ("notes.txt", name),
        {
            "direct": (pick, dialog, clear, enter, confirm, done),
            "shortcut": (pick, dialog, clear, enter, _key("enter", "Enter confirms it."), done),
            "appends": (pick, dialog, enter, confirm, done),
            "cancels": (pick, dialog, clear, enter, replace(confirm, miss=(-62, 2)), done),
            "unconfirmed": (pick, dialog, clear, enter, _done("The new name is showing.")),
        },
    )


def _night_light() -> DesktopTask:
    switch = _click("Night light", "Night light is the first row on this page, and it is off.")
    return DesktopTask(
        "settings-night-light",
        "settings",
        "Turn on Night light.",
        Settings(),
        lambda app: isinstance(app, Settings) and app.flipped == {"Night light"},
        {"direct": (switch, _done("The switch now says On."))},
    )


def _delete_digest() -> DesktopTask:
    pick = _click("Your weekly digest", "The digest from Team Wiki is second in the list.")
    delete = _click("Delete", "The digest is open. Delete is in the toolbar above it.")
    return DesktopTask(
        "mail-delete-digest",
        "mail",
        "Delete the weekly digest from the inbox.",
        Mail(),
        lambda app: isinstance(app, Mail) and app.deleted == "Your weekly digest",
        {"direct": (pick, delete, _done("The digest has moved to Trash."))},
    )


MUTE_CALENDAR = _mute_calendar()
FORWARD_INVOICE = _forward_invoice()
ARCHIVE_REPORT = _archive_report()
RENAME_NOTES = _rename_notes()
NIGHT_LIGHT = _night_light()
DELETE_DIGEST = _delete_digest()
