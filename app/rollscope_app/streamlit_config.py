"""Streamlit's options, fixed here so that no config file is needed or read."""

from streamlit import config

STREAMLIT_OPTIONS: dict[str, object] = {
    "browser_gatherUsageStats": False,
    "client_showErrorDetails": "none",
    "client_toolbarMode": "viewer",
    "global_developmentMode": False,
    "logger_level": "warning",
    # A full collection after every page would stall the API, which shares the process.
    "runner_postScriptGC": False,
    "server_fileWatcherType": "none",
    "server_headless": True,
    "theme_baseFontSize": 15,
    "theme_baseRadius": "7px",
    "theme_showWidgetBorder": True,
    "theme_light_primaryColor": "#5746d6",
    "theme_light_backgroundColor": "#ffffff",
    "theme_light_secondaryBackgroundColor": "#f6f7f9",
    "theme_light_textColor": "#1c2130",
    "theme_light_borderColor": "#dfe2e8",
    "theme_light_linkColor": "#5746d6",
    "theme_dark_primaryColor": "#7767ee",
    "theme_dark_backgroundColor": "#12141b",
    "theme_dark_secondaryBackgroundColor": "#1b1e28",
    "theme_dark_textColor": "#e5e7ee",
    "theme_dark_borderColor": "#303544",
    "theme_dark_linkColor": "#aca2ff",
}


def ignore_streamlit_files() -> None:
    """`.streamlit/` in the working or the home folder would restyle or move the pages."""
    config.get_config_files = lambda file_name: []
