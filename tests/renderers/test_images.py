import io

import pytest
from PIL import Image

from rollscope.errors import BadInputError
from rollscope_renderers.images import ImageFacts, probe, thumbnail


def saved(image, kind="PNG"):
    out = io.BytesIO()
    image.save(out, kind)
    return out.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "gif", "bmp"])
def test_type_and_size_come_from_the_content(kind):
    assert probe(saved(Image.new("RGB", (8, 6)), kind)) == ImageFacts(f"image/{kind}", 8, 6)


@pytest.mark.parametrize(
    "data", [b"", b"<svg><script/></svg>", saved(Image.new("L", (8, 6)))[:-20]]
)
def test_anything_else_is_refused(data):
    with pytest.raises(BadInputError):
        probe(data)
    with pytest.raises(BadInputError):
        thumbnail(data[:45], 16)


def test_thumbnail_keeps_the_shape_and_never_enlarges():
    data = saved(Image.new("RGB", (400, 300)))
    assert opened(thumbnail(data, 100)).size == (100, 75)
    assert opened(thumbnail(data, 800)).size == (400, 300)


def test_transparent_background_turns_white_so_that_black_ink_shows():
    data = saved(Image.new("RGBA", (32, 32), (0, 0, 0, 0)))
    assert opened(thumbnail(data, 16)).getpixel((8, 8)) == (255, 255, 255)


def test_sixteen_bit_grey_keeps_its_shade():
    data = saved(Image.new("I;16", (32, 32), 128 * 257))
    assert opened(thumbnail(data, 16)).getpixel((8, 8)) == (128, 128, 128)
