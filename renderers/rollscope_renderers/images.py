"""Validates and decodes still images, and makes thumbnails."""

import io
from dataclasses import dataclass

from PIL import Image, UnidentifiedImageError

from rollscope.errors import BadInputError

# Formats that browsers display and that cannot contain a script, unlike SVG.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")

# Callers apply their own limit to the size that `probe` reports, before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None


@dataclass(frozen=True)
class ImageFacts:
    media_type: str
    width: int
    height: int


def probe(data: bytes) -> ImageFacts:
    """Return an image's type and size. PNG checksums are verified, but no pixel is decoded."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
            facts = ImageFacts(f"image/{kind}", image.width, image.height)
            image.verify()
    except UnidentifiedImageError:
        raise BadInputError("not a PNG, JPEG, WebP, GIF or BMP image") from None
    except (OSError, SyntaxError, ValueError, IndexError) as error:
        raise BadInputError(f"the image is damaged ({error})") from None
    return facts


def decoded(data: bytes, wanted_width: int | None = None) -> Image.Image:
    """Decode to RGB. A JPEG is decoded at a smaller scale if that still gives `wanted_width`."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if wanted_width:
                image.draft("RGB", (wanted_width, wanted_width))
            return _as_shown(image)
    except (OSError, SyntaxError, ValueError) as error:
        raise BadInputError(f"the image is damaged ({error})") from None


def thumbnail(data: bytes, width: int) -> bytes:
    """Return a JPEG no wider than `width`."""
    small = decoded(data, width)
    small.thumbnail((width, width * 4), Image.Resampling.LANCZOS)
    out = io.BytesIO()
    small.save(out, "JPEG", quality=82)
    return out.getvalue()


def _as_shown(image: Image.Image) -> Image.Image:
    """Convert to RGB. `convert` alone clips 16-bit grey to white and turns transparency black."""
    if image.mode == "I;16":
        image = image.point(lambda value: value / 257 + 0.5)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
