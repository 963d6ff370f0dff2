"""What is wrong with a picture, measured from its pixels as the screen shows them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...inspection.arrays import Array

# Brightness runs from 0 to 1. The factory world alone shows as 0.23, and the factory cube's lit side as 0.65.
DARK, BLACK = 0.3, 0.1
_BURNT = 0.93
# The least difference of a colour that counts, and the least share of the picture that must have it.
_STEP, _SEEN = 0.07, 0.0008
_EDGE = 0.04


def _averaged(values: Array) -> Array:
    """Each pixel with three neighbours, which halves the noise."""
    padded = np.pad(values, [(0, 1), (0, 1)] + [(0, 0)] * (values.ndim - 2), mode="edge")
    mean: Array = (padded[1:, 1:] + padded[:-1, 1:] + padded[1:, :-1] + padded[:-1, :-1]) / 4
    return mean


@dataclass(frozen=True)
class Picture:
    pixels: Array
    # Why Blender refused to render. The pixels are then empty.
    error: str = ""

    @cached_property
    def colors(self) -> Array:
        """RGBA, over black."""
        alpha = self.pixels[..., 3:]
        return _averaged(np.concatenate([self.pixels[..., :3] * alpha, alpha], axis=2))

    @cached_property
    def brightness(self) -> Array:
        """By the strongest channel, so that a deep blue is not taken for dark."""
        found: Array = self.colors[..., :3].max(axis=2)
        return found

    @cached_property
    def edges(self) -> Array:
        up, across = np.gradient(self.colors[..., :3], axis=(0, 1))
        found: Array = np.hypot(up, across).max(axis=2)
        return found

    @property
    def detail(self) -> float:
        """The share of the picture that lies on an edge."""
        return float((self.edges > _EDGE).mean())

    @property
    def pink(self) -> float:
        red, green, blue = np.moveaxis(self.colors[..., :3], 2, 0)
        return float(((np.minimum(red, blue) > 1.3 * green + 0.05) & (abs(red - blue) < 0.15)).mean())

    def highlight(self, where: Array) -> float:
        """How bright the best lit part is."""
        return float(np.percentile(self.brightness[where], 98))

    def burnt(self, where: Array) -> float:
        return float((self.colors[where][:, :3].min(axis=1) > _BURNT).mean())

    def is_lost(self, where: Array) -> bool:
        return self.highlight(where) < BLACK or self.burnt(where) > 0.98

    def differing(self, other: "Picture", *, is_strict: bool = False) -> float:
        """The share of the picture that differs from the other, or 0 if that is too little to notice."""
        if self.error != other.error:
            return 1.0
        share = float((abs(self.colors - other.colors).max(axis=2) > (_STEP / 2 if is_strict else _STEP)).mean())
        return share if share >= _SEEN else 0.0


def badly_lit(picture: Picture, better: Picture, objects: Array) -> str:
    """A word for how much worse `picture` is exposed than `better`, or "". `objects` marks the pixels to judge by."""
    if picture.error and not better.error:
        return "refused"
    highlight = picture.highlight(objects)
    if highlight < DARK and better.highlight(objects) > 1.5 * highlight + 0.04:
        return "too dark"
    if picture.burnt(objects) > better.burnt(objects) + 0.25:
        return "burnt out"
    return ""


def spoilt(picture: Picture, better: Picture, objects: Array) -> str:
    """The same, for every way in which a picture can be spoilt."""
    if word := badly_lit(picture, better, objects):
        return word
    if picture.colors[objects, 3].mean() < 0.3 * better.colors[objects, 3].mean():
        return "transparent"
    if picture.pink > better.pink + 0.3:
        return "pink"
    # One measure finds blur, fog, and a picture that is covered or replaced: its strongest edges are gone.
    strongest = better.edges >= max(_EDGE, float(np.percentile(better.edges[_averaged(objects * 1.0) > 0], 97)))
    if strongest.any() and np.minimum(picture.edges / better.edges.clip(_EDGE), 1)[strongest].mean() < 0.5:
        is_darker = picture.brightness[objects].mean() < 0.7 * better.brightness[objects].mean()
        return "too dark" if is_darker else "missing detail"
    ours, theirs = (each.brightness[objects] - each.brightness[objects].mean() for each in (picture, better))
    is_negative = ours @ theirs < -0.7 * np.linalg.norm(ours) * np.linalg.norm(theirs)
    return "inverted" if is_negative and theirs.std() > _EDGE else ""


def blackened(picture: Picture, better: Picture) -> bool:
    is_black = (picture.brightness < BLACK) & (better.brightness > 2 * picture.brightness + BLACK)
    is_murky = better.brightness > 1.3 * picture.brightness + BLACK
    return bool(is_black.mean() > 5 * _SEEN or is_murky.mean() > 0.05)


def helps(tried: Picture, picture: Picture, symptoms: set[str]) -> bool:
    """Whether a change goes the right way for a complaint about brightness. Other symptoms have no direction."""
    if not symptoms or not symptoms <= {"black", "white"}:
        return True
    return ("black" if tried.brightness.mean() > picture.brightness.mean() else "white") in symptoms


def grain(first: Picture, second: Picture, objects: Array) -> float:
    """The noise in two renders that differ only in their seed. Edges are left out, since they differ anyway."""
    difference = (first.pixels - second.pixels)[..., :3].mean(axis=2)[objects]
    return float(np.percentile(abs(difference), 80) / 1.81)  # That makes it a standard deviation.


def inner(pixels: Array) -> Array:
    """The marked pixels, without those at the rim, which are partly of something else."""
    found: Array = _averaged(_averaged(pixels * 1.0)[::-1, ::-1])[::-1, ::-1] == 1
    found &= np.roll(found, (-1, -1), axis=(0, 1))
    return found
