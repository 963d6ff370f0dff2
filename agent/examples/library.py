"""The worked examples, and which of them are nearest to a clause."""

import ast
import functools
import itertools
import math
import tomllib
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from ...core.report import Json, compact_json
from ...prompts import read_prompt
from ...rst_search.ranking import words as stems
from .filling import FilledPlan
from .reading import (
    AMOUNT,
    COLOR,
    COURTESY,
    FILE,
    NAME,
    NOT,
    POINT,
    PREPOSITIONS,
    SHAPE,
    WORD,
    Reading,
    Referents,
    readings,
)

# The weight of two neighbouring terms, relative to a single term.
_PAIR_WEIGHT = 0.5
# A key term goes with its example's action at least this often, relative to the example's best term.
_KEY_SHARE = 0.6
# A verb with more actions than this, such as "make", is vague, and says less against an example.
_FEW_ACTIONS = 4
_OTHER_VERB_FACTOR, _VAGUE_VERB_FACTOR = 0.5, 0.8
# The weight of a word that no example has, relative to the rarest known word. Most such words are padding, but not all.
_UNKNOWN_WEIGHT = 0.6
# These count for nothing in finding the nearest examples. A plan must still account for them.
_PADDING_WORDS = (
    "could would will should next first so like need have there here one more once another default object new"
)
_PADDING = frozenset(stems(_PADDING_WORDS))


@dataclass(frozen=True, eq=False)
class Example:
    reading: Reading
    steps: list[Json]
    # For an example with no steps: True for mere conversation, and False for work that cannot be done.
    is_talk: bool

    @property
    def plan(self) -> str:
        return compact_json({"steps": self.steps})

    @property
    def tools(self) -> list[str]:
        return [step["tool"] for step in self.steps]

    def has_values_in(self, reading: Reading) -> bool:
        """Whether the clause has a value for each of the example's values."""
        amounts = {amount.value for amount in self.reading.values(AMOUNT)}
        has_kinds = all(reading.values(kind) for kind in (SHAPE, COLOR, POINT, NAME, FILE) if self.reading.values(kind))
        return has_kinds and len(reading.values(AMOUNT)) >= len(amounts)

    @functools.cached_property
    def filled(self) -> FilledPlan:
        """The example's steps, filled from its own request."""
        return FilledPlan(self.reading, self.steps, self.reading, [], {})

    @functools.cached_property
    def meaning(self) -> frozenset[Hashable]:
        """What the steps do, apart from the values that they take from the request."""
        return frozenset(self.filled.meaning if self.steps else ())

    @functools.cached_property
    def action(self) -> Hashable:
        """What the example does. Examples with the same action are wordings of one command."""
        if self.tools == ["create_object"]:  # Any of its arguments can come with any wording.
            return "" if self.reading.values(SHAPE) else str(self.steps[0]["args"]["type"])
        return self.meaning


def _example(text: str, calls: str, referents: Referents) -> Example:
    """Parses an entry of prompts/worked_examples.toml."""
    found = readings(text, referents)
    fitting = (reading for reading in found if all(repr(name) in calls for name in reading.objects))
    return Example(next(fitting, found[0]), _steps(calls), calls == "talk")


def _steps(calls: str) -> list[Json]:
    written = [line.value for line in ast.parse(calls).body if isinstance(line, ast.Expr)]
    return [
        {"tool": ast.unparse(call.func), "args": {word.arg: ast.literal_eval(word.value) for word in call.keywords}}
        for call in written
        if isinstance(call, ast.Call)
    ]


def terms(reading: Reading) -> list[str]:
    """The terms by which clauses are compared: stems, prepositions, and the kind of each value."""
    found = []
    for token in reading.tokens:
        if token.kind == COURTESY:
            continue
        if token.kind != WORD:
            found.append(token.kind)
        elif token.word == "what" and found:  # "On what is selected" asks nothing.
            continue
        elif token.word in PREPOSITIONS | {"how", "what", "which", "\u00b0"}:
            found.append("degre" if token.word == "\u00b0" else token.word)
        else:
            found += [
                stem for stem in stems(token.word.replace("colour", "color").partition("'")[0]) if stem not in _PADDING
            ]
    return found


class ExampleLibrary:
    """The examples, ranked by the cosine similarity of their terms, in which rare terms weigh more."""

    def __init__(self) -> None:
        content = tomllib.loads(read_prompt("worked_examples.toml"))
        referents = Referents.of(content["scene"], [])
        self.examples = [_example(text, calls, referents) for text, calls in content["examples"].items()]
        said = [set(terms(example.reading)) for example in self.examples]
        self._keys = self._key_terms(said)
        self.working_terms = {term for example in self.examples if example.steps for term in terms(example.reading)}
        self.verbs = {term for example in self.examples if (term := terms(example.reading)[0]).islower()}
        self.verbs -= PREPOSITIONS | {"how", "what", "which"}
        self._actions_by_verb = {
            verb: {
                example.action
                for example, found in zip(self.examples, said, strict=True)
                if example.steps and verb in found
            }
            for verb in self.verbs
        }
        counts = Counter(feature for example in self.examples for feature in self._features(example.reading))
        self._rarity = {feature: math.log(1 + len(self.examples) / count) for feature, count in counts.items()}
        self._vectors = [self._vector(example.reading) for example in self.examples]

    def _key_terms(self, said: list[set[str]]) -> list[set[str]]:
        """For each example, the terms that most often go with its action: "metallic", and not "make"."""
        anywhere = Counter(term for found in said for term in found)
        actions = [example.action for example in self.examples]
        together = Counter((term, action) for found, action in zip(said, actions, strict=True) for term in found)
        keys = []
        for found, action in zip(said, actions, strict=True):
            shares = {term: together[term, action] / anywhere[term] for term in found - PREPOSITIONS}
            keys.append({term for term in shares if shares[term] >= _KEY_SHARE * max(shares.values())})
        return keys

    def _verb_fit(self, verb: str, example: Example) -> float:
        """A factor that is below 1 if the example's action never goes with the clause's verb."""
        actions = self._actions_by_verb.get(verb)
        if not actions or example.action in actions or not example.steps:
            return 1
        if len(actions) <= _FEW_ACTIONS:
            return _OTHER_VERB_FACTOR
        return 1 if verb in self.words_for(example.tools[0]) else _VAGUE_VERB_FACTOR

    def knows(self, term: str) -> bool:
        return term in self._rarity

    @staticmethod
    def _features(reading: Reading) -> dict[str, float]:
        found = terms(reading)
        return dict.fromkeys(found, 1) | dict.fromkeys(map(" ".join, itertools.pairwise(found)), _PAIR_WEIGHT)

    def _vector(self, reading: Reading) -> dict[str, float]:
        unknown = _UNKNOWN_WEIGHT * math.log(1 + len(self.examples))
        weights = {
            feature: weight * self._rarity.get(feature, 0 if " " in feature else unknown)
            for feature, weight in self._features(reading).items()
        }
        length = math.hypot(*weights.values()) or 1
        return {feature: weight / length for feature, weight in weights.items()}

    def ranked(self, reading: Reading) -> list[tuple[float, Example]]:
        """The examples that share a key term with the clause, the nearest first, each with a similarity from 0 to 1.

        A negated clause matches only negated examples.
        """
        query, is_negated = self._vector(reading), bool(reading.values(NOT))
        found = [
            (sum(weight * query.get(feature, 0) for feature, weight in vector.items()), example)
            for example, vector, keys in zip(self.examples, self._vectors, self._keys, strict=True)
            if keys & query.keys()
            and bool(example.reading.values(NOT)) == is_negated
            and example.has_values_in(reading)
        ]
        verb = "".join(terms(reading)[:1])
        weighed = [(similarity * self._verb_fit(verb, example), example) for similarity, example in found]
        return sorted(weighed, key=lambda pair: -pair[0])

    @functools.cache  # noqa: B019 - there is one library.
    def words_for(self, tool: str) -> frozenset[str]:
        """The terms of all the examples that use the tool."""
        return frozenset(term for example in self.examples if tool in example.tools for term in terms(example.reading))


@functools.cache
def library() -> ExampleLibrary:
    return ExampleLibrary()
