import os
import subprocess
import sys
from importlib.util import find_spec

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from rollscope.errors import BadInputError
from rollscope_renderers.engine import load_engine
from rollscope_renderers.gif import write_gif
from rollscope_renderers.video import VideoFacts, probe
from tests.support.programs import missing
from tests.support.videos import film, number_in, numbered_frame, watch

FRAMES = [numbered_frame(number) for number in range(60)]
KINDS = [
    ("a.mp4", "libx264"),
    ("a.mp4", "mpeg4"),
    ("a.webm", "libvpx-vp9"),
    ("a.avi", "mpeg4"),
    ("a.gif", "gif"),
]


@pytest.fixture(scope="module", params=["pyav", "torchcodec"])
def engine(request):
    if request.param == "torchcodec" and not find_spec("torchcodec"):
        missing("torchcodec", "make test VIDEO=1")
    engine, words = load_engine(request.param)
    assert words.lower().startswith(request.param)
    return engine


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_any_frame_is_found_exactly(engine, tmp_path, name, codec):
    path = film(tmp_path / name, FRAMES, 25, codec).rename(tmp_path / "blob")
    for first in (59, 0, 31, 13, 1):
        assert [number_in(frame) for frame in engine.decode(path, first, 1)] == [first]
    assert [number_in(frame) for frame in engine.decode(path, 17, 43)] == list(range(17, 60))
    with pytest.raises(BadInputError, match="ends before frame 60"):
        list(engine.decode(path, 58, 3))


@pytest.mark.parametrize(
    "times", [[7 + n * n for n in range(60)], list(range(-5, 55))], ids=["uneven", "trimmed"]
)
def test_frames_are_counted_as_shown_whatever_their_times(engine, tmp_path, times):
    path = film(tmp_path / "a.mp4", FRAMES, times=times)
    shown = [number for number, time in enumerate(times) if time >= 0]
    assert probe(path).frames == len(shown)
    for first in (0, 1, 30, len(shown) - 1):
        assert number_in(next(engine.decode(path, first, 1))) == shown[first]


@pytest.mark.parametrize("fps", [30, 30000 / 1001, 12.5, 100 / 3, 0.5, 1000])
def test_encoded_frame_n_is_shown_at_n_over_fps(engine, tmp_path, fps):
    engine.encode(iter(FRAMES), fps, tmp_path / "out.mp4")
    frames, times = watch((tmp_path / "out.mp4").read_bytes())
    assert [number_in(frame) for frame in frames] == list(range(60))
    assert times == pytest.approx([n / fps for n in range(60)], abs=1e-6)
    with av.open(tmp_path / "out.mp4") as container:
        assert container.duration / 1e6 == pytest.approx(60 / fps, abs=2e-3)


def test_encoding_suits_a_browser_that_seeks(engine, tmp_path):
    out = tmp_path / "out.mp4"
    engine.encode([np.full((33, 65, 3), (200, 60, 30), np.uint8)] * 20, 30, out)
    content = out.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(out) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.has_b_frames) == ("h264", "yuv420p", False)
        frames = list(container.decode(video=0))
    assert [n for n, frame in enumerate(frames) if frame.key_frame] == [0, 8, 16]
    assert (frames[0].width, frames[0].height) == (66, 34)
    assert frames[0].to_ndarray(format="rgb24")[32, 64] == pytest.approx([200, 60, 30], abs=5)


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_whole_video_is_measured_and_a_cut_one_refused(tmp_path, name, codec):
    noise = np.random.default_rng(0).integers(0, 255, (20, 32, 64, 3), np.uint8)
    path = film(tmp_path / name, noise, 25, codec)
    facts = probe(path)
    assert facts == VideoFacts(facts.media_type, 64, 32, 20, 25)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(BadInputError, match="cut off"):
        probe(path)


def test_an_intact_index_does_not_hide_missing_data(tmp_path):
    path = film(tmp_path / "a.mp4", FRAMES, movflags="+faststart")
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux()][40]
    whole = path.read_bytes()
    for content in (whole[:start], whole[: start + 5], whole[:start].ljust(len(whole), b"\0")):
        path.write_bytes(content)
        with pytest.raises(BadInputError, match="cut off"):
            probe(path)


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.mp4\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.mp4\n"],
)
def test_a_playlist_is_not_followed(engine, tmp_path, text):
    film(tmp_path / "a.mp4", FRAMES)
    (playlist := tmp_path / "list.mp4").write_text(text)
    with pytest.raises(BadInputError, match="not an MP4"):
        probe(playlist)
    with pytest.raises(BadInputError, match="not an MP4"):
        next(engine.decode(playlist, 0, 1))


def test_a_title_that_is_not_utf8_does_not_stop_a_video(tmp_path):
    path = film(tmp_path / "a.mp4", FRAMES)
    content = path.read_bytes()
    assert b"VideoHandler" in content
    path.write_bytes(content.replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert probe(path).frames == len(FRAMES)


def test_gif_keeps_equal_frames_and_the_whole_length(tmp_path):
    write_gif((FRAMES[n // 2] for n in range(30)), 30, tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        seen = [
            (number_in(one.convert("RGB")), one.info["duration"])
            for one in ImageSequence.Iterator(gif)
        ]
    assert [number for number, _ in seen] == [n // 2 for n in range(30)]
    assert sum(duration for _, duration in seen) == 1000


def test_pyav_stands_in_and_gives_the_loaders_own_words(tmp_path):
    (tmp_path / "torch.py").write_text("")
    (tmp_path / "torchcodec.py").write_text(
        "raise RuntimeError('Could not load libtorchcodec. Likely causes: FFmpeg\\n"
        "OSError: libavutil.so.60: cannot open\\nOSError: libnvrtc.so.13: cannot open')"
    )
    script = "from rollscope_renderers.engine import *; print(load_engine('auto')[1])"
    done = subprocess.run(
        [sys.executable, "-c", f"{script}; load_engine('torchcodec')"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "PyAV, because torchcodec does not load (libnvrtc.so.13: cannot open)\n"
    assert "ROLLSCOPE_VIDEO_ENGINE is torchcodec, but" in done.stderr
