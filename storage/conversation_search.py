"""Finding a conversation by its name, or by anything that was said in it."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from ..core.errors import AxiomError
from .conversations import Listing, StoredConversation, stored_for

_BEFORE_MATCH, _EXCERPT_CHARACTERS = 20, 160


@dataclass(frozen=True)
class Match:
    listing: Listing
    # The number of the exchange that has the words, and a piece of its text around the first of them.
    exchange: int
    excerpt: str


@functools.lru_cache(maxsize=2_000)
def _texts_of(listing: Listing) -> list[str]:
    """The words of each exchange. A listing holds its file's time, so a file that has changed is read again."""
    try:
        exchanges = StoredConversation.load(listing.path, "").exchanges
    except AxiomError:  # It is still found by its title, and gives its error when it is opened.
        return [""]
    return [
        " ".join(" ".join([e.prompt, *(x.text for x in e.entries if x.kind != "reasoning")]).split()) for e in exchanges
    ]


def search(blend: str, query: str) -> Iterator[Match]:
    """The file's conversations, newest first, in which the title and one exchange have all the words between them."""
    words = query.lower().split()
    for listing in stored_for(blend):
        wanted = [word for word in words if word not in listing.title.lower()]
        for number, text in reversed(list(enumerate(_texts_of(listing) if words else [""]))):
            if all(word in text.lower() for word in wanted):
                yield Match(listing, number, _around(wanted[0], text)) if wanted else Match(listing, -1, "")
                break


def _around(word: str, text: str) -> str:
    found = text.lower().index(word)
    start = max(found - _BEFORE_MATCH, 0)
    if start and " " in text[start:found]:
        start = text.index(" ", start) + 1
    return text[start : start + _EXCERPT_CHARACTERS]
