"""One episode and its replay.

The page has no Streamlit widget, because a rerun would reset the turn that the replay keeps.
"""

from rollscope.client import Client
from rollscope_app import address, reader
from rollscope_app.markup import el, show, view
from rollscope_app.parts import disagreement, episode_facts
from rollscope_app.parts.episode_details import details
from rollscope_app.parts.episode_menus import compare_menu, download_menu
from rollscope_app.parts.episode_table import episode_title
from rollscope_app.parts.frame import copy_link, heading, share
from rollscope_app.parts.siblings import siblings
from rollscope_app.parts.top_bar import top_bar


def page(api: Client) -> None:
    episode = api.episode(address.required("id"))
    top_bar("Episode", reader.run_if_visible(api, episode.run_id), tab="Episodes")
    title = episode_title(episode)
    add_note = el("button.button", "Add note", type="button", data_add_note=True, data_key="n")
    show(
        "episode",
        heading(
            el("span.task", title),
            view("neighbours", id=episode.id, run=episode.run_id)
            if reader.is_a("viewer")
            else None,
            compare_menu(episode),
            add_note if reader.is_a("editor") else None,
            download_menu(episode),
            share(episode.id),
            copy_link(f"e/{episode.id}"),
        ),
        el("div.figures", episode_facts.figures(episode), siblings(episode)),
        episode_facts.early_ending(episode),
        disagreement.of_episode(episode),
        view("notes", id=episode.id, notes=episode.notes, caller=reader.caller()),
        el("div.episode", view("replay", episode=episode), details(episode)),
    )
