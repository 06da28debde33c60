"""Fonts, and the placeholder image for a frame that was not recorded."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@cache
def font(size: int) -> Font:
    """Prefer a system font, since Pillow's built-in one covers little beyond ASCII."""
    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def not_recorded(size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size, (64, 64, 64))
    middle = (size[0] / 2, size[1] / 2)
    letters = font(max(6, min(size[0] // 14, size[1] // 2)))
    ImageDraw.Draw(image).text(middle, "Not recorded", "white", letters, anchor="mm")
    return image
