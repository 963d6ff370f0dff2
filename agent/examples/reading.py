"""Cuts a clause into tokens: objects, shapes, colours, numbers, names and other words. It plans nothing."""

import functools
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import snowballstemmer

from ...core.home import PACKAGE_ROOT
from ...core.wire import Prompt
from .quantities import FACTORS, NUMBER, TRIPLE, Quantity, color_at, read_triple

# The kinds of token. The first eight stand for a value, so that clauses with different values compare as alike.
OBJECT, SHAPE, COLOR, AMOUNT, POINT, AXIS, NAME, FILE, NOT, COURTESY, WORD = (
    "OBJECT SHAPE COLOR AMOUNT POINT AXIS NAME FILE NOT COURTESY WORD".split()  # noqa: SIM905
)


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


DEFINITE = _word_set("the that this my our")
_INDEFINITE = _word_set("a an another one second extra some more")
PREPOSITIONS = _word_set("of from on onto in into to at by with for off near under above below behind beside around as")
_NEGATIONS = _word_set("not no never don't dont doesn't shouldn't won't can't without except unless if keep leave stop")
_PRONOUNS = _word_set("it its it's them their")
_SELECTING = _word_set("selected selection active highlighted")
THINGS = _word_set("object objects one ones thing mesh item")
_NAMING = _word_set(
    "named called name call rename renamed naming calling label labelled labeled titled says saying reads reading"
)
_BEFORE_A_NAME = _word_set("to as is be should must will of it")
_LINKING_VERBS = _word_set("is are has have looks seems")
_REMARK_OPENERS = _word_set("i'm im i've we're that's")
_SHAPE = r"(?:(?:uv|ico)[- ]?)?sphere|cube|cylinder|cone|torus|plane|grid|monkey|empty"
_QUESTION_OPENERS = _word_set(
    "how what why which where when who should shall do did does is are was were has can could would will"
)
# A sentence with one of these is an order, even if it ends in a question mark.
POLITE_REQUEST = r"(?:can|could|would|will) (?:you|u)(?: mind)?|(?:can|could) i (?:get|have)"
_COURTESY = (
    rf"{POLITE_REQUEST}|(?:i|we)(?: want| need| would like|['\u2019]d like)(?: you)?(?: to)?|let['\u2019]?s|for me"
    r"|(?:in|into|to|from) the scene|please|pls|kindly|thanks|thank you|cheers|hi|hey|oh|ok|okay"
    r"|just|now|also|then|finally|exactly|^(?:first|next|so)(?! to)"
)
# These signs are dropped. Any other is kept as a word, since "/" and "~" change what a number means.
_PUNCTUATION = r"""\s.,;:!()\[\]"'=@\-\u2018\u2019\u201c\u201d\u3001\u3002\u300c\u300d\uff01\uff08\uff09\uff0c"""
_MAX_ADJECTIVES = 3
_MAX_REFERENTS = 100
_MAX_STEMMED_CHARACTERS = 40


@functools.lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    """The word's stem. Unlike the stemming for search, this drops no common words."""
    return word if len(word) > _MAX_STEMMED_CHARACTERS else str(snowballstemmer.stemmer("english").stemWord(word))


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    # The parsed value. For an OBJECT, a list of names: several for a selection, and none if it is unclear.
    value: Any = None
    follows_comma: bool = False

    @property
    def word(self) -> str:
        return self.text.lower().replace("\u2019", "'")

    @property
    def is_pronoun(self) -> bool:
        return self.word in _PRONOUNS | {"that", "new"}

    @property
    def is_selection(self) -> bool:
        return self.word in _SELECTING | {"this", "these"}


@dataclass
class Referents:
    """The objects that the words of a request can refer to."""

    # Each object's name, by the lower-case words that may stand for it.
    names: dict[str, str]
    selected: list[str] = field(default_factory=list)
    # What "it" means.
    subject: list[str] = field(default_factory=list)
    # False where "it" may mean something else: after "bevel the Crate", "remove it" may mean the bevel.
    is_subject_certain: bool = True

    @classmethod
    def of(cls, kinds: Mapping[str, str], selected: list[str]) -> "Referents":
        """`kinds` has each object's type. A scene's only light can also be called "light", and likewise its camera."""
        names: dict[str, str] = {}
        for kind, words in (("LIGHT", ("light", "lamp")), ("CAMERA", ("camera", "cam"))):
            if len(found := [name for name in kinds if kinds[name] == kind]) == 1:
                names |= dict.fromkeys(words, found[0])
        return cls(names | {name.lower(): name for name in kinds}, selected, selected)

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> "Referents":
        """Of a large scene, only the likeliest objects count: those that the text names, then all but meshes."""
        text = prompt.text.casefold()
        ranked = sorted(prompt.outline.items(), key=lambda item: (item[0].casefold() not in text, item[1] == "MESH"))
        types, selected = dict(ranked[:_MAX_REFERENTS]), prompt.scene["selected"]
        if prompt.subject:  # "Delete this" in a node editor must not delete the selected object.
            selected = []
        # Work on only a part of the selection would be a wrong edit.
        return cls.of(types, list(selected) if all(name in types for name in selected) else [])


@dataclass(frozen=True)
class Reading:
    """A clause as tokens."""

    text: str
    tokens: list[Token]

    def values(self, kind: str) -> list[Any]:
        return [token.value for token in self.tokens if token.kind == kind]

    def positions(self, kind: str) -> list[int]:
        return [position for position, token in enumerate(self.tokens) if token.kind == kind]

    def objects_at(self, positions: list[int]) -> list[str]:
        return list(dict.fromkeys(name for position in positions for name in self.tokens[position].value))

    @property
    def objects(self) -> list[str]:
        return self.objects_at(self.positions(OBJECT))

    @functools.cached_property
    def groups(self) -> list[list[int]]:
        """The positions of the object tokens, grouped by list: "the Crate and the Barrel" is one group."""
        groups: list[list[int]] = []
        for position in self.positions(OBJECT):
            between = self.tokens[groups[-1][-1] + 1 : position + 1] if groups else []
            is_joined = any(token.follows_comma or token.word == "and" for token in between)
            if is_joined and all(token.word in DEFINITE | {"and"} for token in between[:-1]):
                groups[-1].append(position)
            else:
                groups.append([position])
        return groups

    @property
    def is_question(self) -> bool:
        words = [token.word for token in self.tokens if token.kind != COURTESY]
        return bool(words) and (
            words[-1] in ("?", "\uff1f") or (words[0] in _QUESTION_OPENERS and words[1:2] != ["not"])
        )

    @property
    def is_remark(self) -> bool:
        """Whether the clause states something, as "the Crate has a bevel" and "I'm making a boat" do."""
        tokens = [token for token in self.tokens if token.word not in DEFINITE and token.kind != COURTESY]
        first, second, third = [*(token.word for token in tokens), "", "", ""][:3]
        if tokens and tokens[0].kind == OBJECT:
            return second in _LINKING_VERBS and third != "to"
        has_values = any(token.kind != WORD for token in tokens)
        return not has_values and (first in _REMARK_OPENERS or (first.endswith("ing") and len(first) > len("bring")))


def readings(text: str, referents: Referents) -> list[Reading]:
    """The ways to tokenize the text. There are two if a bare word, as in "add cube", may be an object or a shape."""
    found = [Reading(text, _Tokenizer(text, referents, bare_is_object).tokens) for bare_is_object in (True, False)]
    return found[:1] if found[0] == found[1] else found


@functools.cache
def _english_by_word() -> dict[str, str]:
    table = tomllib.loads((PACKAGE_ROOT / "data/value_words.toml").read_text(encoding="utf-8"))
    return {word.strip().lower(): english for english, words in table.items() for word in words.split(",")}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


def _any_of_words(words: list[str]) -> str:
    """A pattern for any of the words. Latin words match only whole, but Chinese and Japanese have no spaces."""
    latin, others = [word for word in words if word.isascii()], [word for word in words if not word.isascii()]
    return rf"{_any_of(others)}|(?<![a-z])(?:{_any_of(latin)})(?![a-z])"


def _with_english_values(text: str, referents: Referents) -> str:
    """Translates the words in data/value_words.toml, except in quotes and in the names of objects."""
    english = {word: meaning for word, meaning in _english_by_word().items() if word not in referents.names}

    def replacement(found: re.Match[str]) -> str:
        return f" {english[word]} " if (word := found[0].lower()) in english else found[0]

    pattern = rf'"[^"]*"|\u300c[^\u300d]{{0,200}}|{_any_of_words([*english, *referents.names])}'
    return re.sub(pattern, replacement, text, flags=re.IGNORECASE)


class _Tokenizer:
    def __init__(self, text: str, referents: Referents, bare_is_object: bool) -> None:
        self._referents, self._bare_is_object = referents, bare_is_object
        names = _any_of(referents.names)
        pattern = (
            rf"""(?<![a-z0-9])(?:(?P<known>@?["'\u201c]?(?:{names})(?![a-z0-9_]|\.\d)["\u201d]?(?:['\u2019]s?)?)"""
            rf"""|["'\u201c\u300c](?P<quoted>[^"'\u201d\u300d]{{1,200}})["'\u201d\u300d](?![a-z])"""
            rf"|(?P<shape>{_SHAPE})(?:e?s|['\u2019]s)?(?![a-z0-9_])|(?P<triple>{TRIPLE})"
            r"|(?P<axis>(?:[-+\u2212]|minus |negative |positive )?[xyz])(?![a-z])"
            rf"|(?P<courtesy>{_COURTESY})(?![\w'\u2019]))"
            rf"|(?P<path>(?:[a-z]:|~)?[\\/]\S*\.[a-z]\w*)|(?<![a-wyz#]){NUMBER}"
            r"|3d\b|#[0-9a-f]{6}|[xyz](?=\d)|[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+(?:['\u2019][a-z]+)?"
            rf"|-(?=\s*[\d.])|[^{_PUNCTUATION}]"
        )
        self._matches = list(re.finditer(pattern, _with_english_values(text, referents), re.IGNORECASE))
        self._words = [match[0].lower().replace("\u2019", "'") for match in self._matches]
        self.tokens: list[Token] = []
        self._position = 0
        while self._position < len(self._matches):
            match = self._matches[self._position]
            follows_comma = match.string[: match.start()].rstrip().endswith((",", "\uff0c", "\u3001"))
            token = self._next(match)
            self.tokens.append(replace(token, follows_comma=follows_comma))
            self._position += 1

    def _ahead(self, count: int = 1) -> list[str]:
        return self._words[self._position + 1 : self._position + 1 + count]

    def _is_before_digit(self) -> bool:
        return "".join(self._ahead())[:1].isdigit()

    def _next(self, match: re.Match[str]) -> Token:
        text, word = match[0], self._words[self._position]
        if given := match["quoted"] or match["path"]:
            return Token(FILE if re.search(r"[\\/].*\.\w+$", given) else NAME, text, given)
        if match["courtesy"] and not (text[0].isupper() and self._follows_naming(word)):
            return Token(COURTESY, text)
        if self._follows_naming(word):
            return self._name(text.strip("\"'"))
        if match["known"] or match["shape"]:
            return self._object_or_shape(match)
        if match["triple"] or (word == "origin" and not self._is_objects_origin()):
            return Token(POINT, text, read_triple(text) if match["triple"] else [0, 0, 0])
        if word == "x" and self._matches[self._position - 1].end() == match.start() and not self._is_before_digit():
            return Token(WORD, "times")
        if match["axis"] and not (self.tokens and self.tokens[-1].kind == AMOUNT and self._is_before_digit()):
            return Token(AXIS, text, ("xyz".index(word[-1]), -1 if word[0] in "-\u2212mn" else 1))
        if match["value"] and (word != "one" or self._words[: self._position][-1:] in (["of"], ["by"], ["radius"])):
            return Token(AMOUNT, text, Quantity.read(match["value"], match["unit"]))
        return self._plain_word(text, word)

    def _plain_word(self, text: str, word: str) -> Token:
        color, length = color_at([word, *self._ahead()])
        if color:
            self._position += length - 1
            return Token(COLOR, text, color)
        if word in FACTORS:
            self.tokens.append(Token(WORD, "times"))
            return Token(AMOUNT, text, Quantity(FACTORS[word]))
        if word in _NEGATIONS:
            return Token(NOT, text)
        if (meant := self._referent(word)) is not None:
            return Token(OBJECT, text, meant)
        if self.tokens and text[0].isupper() and self._ahead() == ["collection"]:
            return Token(NAME, text, text)
        return Token(WORD, text)

    def _is_objects_origin(self) -> bool:
        """Whether "origin" is an object's own, as in "its origin" or "the origin of", and so not the point 0, 0, 0."""
        return self._ahead() == ["of"] or bool(self.tokens and self.tokens[-1].word.endswith(("'s", "its")))

    def _referent(self, word: str) -> list[str] | None:
        """The objects that a word such as "it" or "selected" stands for. None if it is no such reference here."""
        if any(token.kind in (OBJECT, SHAPE) for token in self.tokens):
            return None
        following = "".join(self._ahead())
        is_alone = (
            not following
            or following in THINGS | PREPOSITIONS | {"a", "and", "the", "up", "down"}
            or color_at([following])[1]
        )
        if word in _SELECTING or (word in ("this", "these") and is_alone):
            if word == "active" and len(self._referents.selected) > 1:
                return []
            return None if following in _SELECTING else self._referents.selected
        if word == "it" and "so" in self._words[: self._position][-1:]:
            return None
        if word in _PRONOUNS or (word in ("that", "new") and is_alone and self.tokens and not self._is_indefinite()):
            return self._referents.subject
        return None

    def _follows_naming(self, word: str) -> bool:
        """Whether the word is a new name, as after "call it" or "named"."""
        if word in _BEFORE_A_NAME | DEFINITE | THINGS | _PRONOUNS | _SELECTING or word in ("new", "a", "and"):
            return False
        if word in _NEGATIONS - {"stop", "keep"} or not any(map(str.isalnum, word)):
            return False
        if self.tokens and self.tokens[-1].word in DEFINITE - {"this", "that"}:  # "Rename the Statue".
            return False
        has_object = False
        for token in reversed(self.tokens[-6:]):
            if token.word in _NAMING:  # In "rename Cube" and "the object named Cube", Cube is not a new name.
                return has_object or not self._matches[self._position]["known"] or self._is_indefinite(9)
            has_object |= token.kind == OBJECT
            if token.kind != OBJECT and token.word not in _BEFORE_A_NAME | DEFINITE | THINGS:
                break
        return False

    def _name(self, text: str) -> Token:
        """A NAME token that takes in the capitalised words after it."""
        while text[0].isupper() and self._ahead():
            last, following = self._matches[self._position : self._position + 2]
            if last.string[last.end() : following.start()] != " " or not following[0][0].isupper():
                break
            text += f" {following[0]}"
            self._position += 1
        return Token(NAME, text, text)

    def _determiner(self, reach: int = _MAX_ADJECTIVES + 1) -> str:
        """The word such as "the" or "a" that governs the current token, looking `reach` tokens back."""
        for token in reversed(self.tokens[-reach:]):
            if token.word in DEFINITE | _INDEFINITE:
                return token.word
            if reach <= _MAX_ADJECTIVES + 1 and (token.word in PREPOSITIONS or token.kind == OBJECT):
                break
        return "a" if self.tokens and self.tokens[-1].word == "new" else ""

    def _is_indefinite(self, reach: int = _MAX_ADJECTIVES + 1) -> bool:
        return self._determiner(reach) in _INDEFINITE

    def _object_or_shape(self, match: re.Match[str]) -> Token:
        text, names = match[0], self._referents.names
        called = (
            text.lower()
            if text.lower() in names
            else re.sub(r"['\u2019]s?$", "", text.lower()).strip("@\"'\u201c\u201d")
        )
        shape = re.fullmatch(rf"({_SHAPE})(?:e?s)?", called)
        kind = re.sub("^UV[- ]?", "", re.sub("^ICO[- ]?", "ICO_", shape[1].upper())) if shape else ""
        is_plural = shape is not None and shape[1] != called
        name = names.get(called) or (None if is_plural else names.get(kind.lower()))
        follows = self.tokens[-1].word if self.tokens else ""
        is_no_shape = text.lower().rstrip("s") != called.rstrip("s") or follows in ("of", "on", "to", "from", "at")
        is_bare_object = name and not self._determiner() and (self._bare_is_object or is_no_shape)
        is_verb = not self.tokens and not self._bare_is_object and "".join(self._ahead()) in DEFINITE  # "Light the".
        if self._determiner() in DEFINITE or is_bare_object or not (shape or text.islower() or is_verb):
            return Token(OBJECT, text, [name] if name else [])
        return Token(SHAPE, text, kind) if shape else Token(WORD, text)
