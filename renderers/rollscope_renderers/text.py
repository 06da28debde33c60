"""Words on pictures."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@cache
def font(size: int) -> Font:
    """Pillow's own font is always there, but has little beyond ASCII."""
    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def not_recorded(size: tuple[int, int]) -> Image.Image:
    picture = Image.new("RGB", size, (64, 64, 64))
    middle = (size[0] / 2, size[1] / 2)
    letters = font(max(6, min(size[0] // 14, size[1] // 2)))
    ImageDraw.Draw(picture).text(middle, "Not recorded", "white", letters, anchor="mm")
    return picture
