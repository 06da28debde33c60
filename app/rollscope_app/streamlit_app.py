"""The Streamlit application: which page answers at which URL."""

import logging
from functools import partial

import streamlit as st
from streamlit.web.bootstrap import load_config_options

from rollscope.client import Client
from rollscope.errors import RollscopeError
from rollscope_app import current_user, links, query_params
from rollscope_app.components.chart_cards import begin_charts
from rollscope_app.components.filter_bar import carried_by
from rollscope_app.components.layout import empty
from rollscope_app.components.top_bar import begin_page, sign_in, top_bar
from rollscope_app.markup import link, show
from rollscope_app.pages import PAGES, Page
from rollscope_app.static_files import FOLDER
from rollscope_app.streamlit_config import STREAMLIT_OPTIONS

_log = logging.getLogger(__name__)


def create_front(api_url: str) -> st.App:
    load_config_options(STREAMLIT_OPTIONS)
    api = Client(api_url, token="", direct=True)

    def main() -> None:
        st.set_page_config("Rollscope", FOLDER / "logo.svg", layout="wide")
        pages = [
            st.Page(
                partial(_draw, path, page, api), title=path, url_path=path, default=path == "runs"
            )
            for path, page in PAGES.items()
        ]
        st.navigation(pages, position="hidden").run()
        query_params.follow_pending_link()

    return st.App(main)


def _draw(path: str, page: Page, api: Client) -> None:
    begin_page()
    begin_charts()
    try:
        with links.carrying(carried_by(path)):
            page(current_user.authenticated_client(api))
    except RollscopeError as error:
        _show_error(str(error))
    except Exception:
        _log.exception("A page failed")
        _show_error("Something went wrong on this page. The server's log has the details.")


def _show_error(cause: str) -> None:
    top_bar("Error", if_missing=True)
    runs = link(links.RUNS, "See all runs", kind="button")
    show("error", empty(cause, runs if current_user.is_a("viewer") else sign_in("button")))
