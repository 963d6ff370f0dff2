"""The form in which a picture goes to a model: a JPEG or a PNG file, in base64."""

# In base64. A picture is sent again with every reply of its request.
MAX_SENT_CHARACTERS = 100_000
# Vendors shrink or refuse larger ones, and charge by the pixel.
MAX_SIDE_PIXELS = 1_024
# A JPEG has no transparency. Both black and white shapes show on this, in display values.
BACKDROP = 0.5


def attempts(side: int) -> list[tuple[int, int]]:
    """The longest sides and JPEG qualities to try, until a picture is small enough. Even noise fits at the last."""
    side = min(side, MAX_SIDE_PIXELS)
    return [(side, 85), (side, 70), (side, 55), *((min(side, smaller), 55) for smaller in (768, 576, 432, 256))]


def media_type(picture: str) -> str:
    return "image/jpeg" if picture.startswith("/9j/") else "image/png"
