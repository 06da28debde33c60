"""The Compare and Download menus of the pages that show episodes."""

from rollscope.episodes import EpisodeDetail
from rollscope_app import current_user
from rollscope_app.markup import Element, view


def compare_menu(*episodes: EpisodeDetail) -> Element | None:
    return (
        view("compare_menu", ids=[one.id for one in episodes])
        if current_user.is_a("viewer")
        else None
    )


def download_menu(*episodes: EpisodeDetail) -> Element | None:
    cameras = dict.fromkeys(stream.camera for one in episodes for stream in one.frame_streams)
    if not current_user.is_a("viewer") or not (cameras or any(one.series for one in episodes)):
        return None
    ids = [one.id for one in episodes]
    return view("download", ids=ids, cameras=list(cameras))
