"""Keeping the user's own Streamlit apps out of this one."""

from streamlit import config


def ignore_streamlit_files() -> None:
    """`.streamlit/` in the working or the home folder would restyle or move the pages."""
    config.get_config_files = lambda file_name: []
