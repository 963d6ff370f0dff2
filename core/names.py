"""The names that artists give to objects."""

import re
from collections.abc import Container

_DIGITS_AND_SEPARATORS = "0123456789._- "
_MAX_NAME_CHARACTERS = 255
_MAX_MENTIONS = 20
# Not in the middle of an address such as me@example.org.
_AT_SIGN = re.compile(r"(?<![A-Za-z0-9])[@\uff20](?=\S)")


def stem(name: str) -> str:
    """The name without its number: Leg, for Leg.002 and Leg_3."""
    return name.rstrip(_DIGITS_AND_SEPARATORS) or name


def mentions(text: str, names: Container[str]) -> tuple[list[str], list[str]]:
    """Returns the known names and the unknown words that follow an @. Names can hold spaces, so the longest wins."""
    found, unknown = [], []
    for sign in list(_AT_SIGN.finditer(text))[:_MAX_MENTIONS]:
        rest = text[sign.end() : sign.end() + _MAX_NAME_CHARACTERS]
        ends = (end for end in range(len(rest), 0, -1) if not re.fullmatch("[A-Za-z0-9_]{2}", rest[end - 1 : end + 1]))
        if name := next((rest[:end] for end in ends if rest[:end] in names), None):
            found.append(name)
        else:
            unknown.append(rest.split()[0].rstrip(".,;:!?"))
    return list(dict.fromkeys(found)), list(dict.fromkeys(unknown))
