"""Fills a trace while one script runs. The guard passes it the assignments and the operators."""

import ast
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import bpy
from mathutils import Matrix

from ....safety.guard import script_line
from ....safety.instrument import nodes_that_must_stay_plain
from ....safety.names import Names
from ...inspection.animation import playing_curves
from ...inspection.datablocks import data_kinds, datablock_of
from . import (
    arithmetic,
    lookups,
    operators,
    overwrites,
    parenting,
    sharing,
    spaces,
    stale_reads,
    statements,
    surprises,
    values,
)
from .trace import MATH_VALUES, READING_ERRORS, Trace, Write, plain

# Not a valid identifier, so that a script can neither name nor rebind it.
_READ_HOOK = "<noting>"
# A loop repeats its first mistakes, so only this many uses of one property are looked at. The rest run at full speed.
_MAX_ALIKE = 200
_KEYING = frozenset(("keyframe_insert", "driver_add", "animation_data", "animation_data_create"))
_TYPES: Any = bpy.types
_ARRAY = _TYPES.bpy_prop_array
_WITH_PROPERTIES = (_TYPES.bpy_struct, _TYPES.bpy_prop_collection)
_WITH_ITEMS = (*_WITH_PROPERTIES, _ARRAY, *MATH_VALUES)
Result = TypeVar("Result")


def _tell(watcher: Callable[..., None], *arguments: Any) -> None:
    with suppress(*READING_ERRORS):
        watcher(*arguments)


class Tracer:
    def __init__(
        self, trace: Trace, source: str, tree: ast.Module, existing: Container[int], check_use: Callable[[Any], Any]
    ) -> None:
        """Adds the tracer's calls to `tree`. The script must be given the functions in `hooks`.

        `existing` has the session_uids from before the step.
        `check_use` raises an error for a reference to freed data, which the tracer must not read either.
        """
        self._check_use = check_use
        self._trace, names = trace, Names(tree)
        trace.scripts.append(source)
        self._counts: Counter[Any] = Counter()
        # By session_uid, the paths of animated properties. Listing a rig's is slow, so it is done only after keying.
        self._animated: dict[int, set[str]] = {}
        self._may_be_keyed: set[int] = set()
        self._sharing = sharing.SharingWatch(trace)
        self._parents = parenting.ParentWatch(trace, existing)
        self._stale = stale_reads.StaleReads(trace)
        self._operators = operators.OperatorWatch(trace, source, self._sharing)
        self._arithmetic = arithmetic.ArithmeticWatch(trace, source)
        self._values = values.ValueWatch(trace, names, source, self._arithmetic)
        self._overwrites, self._spaces = overwrites.OverwriteWatch(trace), spaces.SpaceWatch(trace, source)
        self._surprises = surprises.SurpriseWatch(trace, names, source)
        statements.check(trace, names)
        self.hooks = self._arithmetic.instrument(names) | {_READ_HOOK: self._reading}
        # For each attribute's name, who is told when the script reads it.
        self._readers: dict[str, list[Callable[[Any, str], None]]] = defaultdict(list)
        for watched, reader in (
            ({*sharing.WATCHED, *data_kinds()}, self._sharing.reading),
            ({*lookups.WATCHED, *data_kinds()}, lookups.LookupWatch(trace, names, source, existing).reading),
            (stale_reads.WATCHED, self._stale.reading),
            (operators.WATCHED, self._operators.reading),
            (spaces.WATCHED, self._spaces.reading),
            (surprises.WATCHED, self._surprises.reading),
            (_KEYING, self._note_keying),
            (values.WATCHED, self._values.reading),
        ):
            for name in watched:
                self._readers[name].append(reader)
        left_plain = nodes_that_must_stay_plain(tree)
        for node in (node for node in names.nodes if isinstance(node, ast.Attribute) and node.attr in self._readers):
            if isinstance(node.ctx, ast.Load) and node not in left_plain:
                node.value = arithmetic.hook_call(_READ_HOOK, node.value, ast.Constant(node.attr))

    def _has_room(self, key: Any, limit: int = _MAX_ALIKE) -> bool:
        self._counts[key] += 1
        return self._counts[key] <= limit

    def _reading(self, owner: Any, name: str) -> Any:
        self._check_use(owner)
        if name in stale_reads.EVALUATING or self._has_room((type(owner), name, "read"), 10 * _MAX_ALIKE):
            for reader in self._readers[name]:
                _tell(reader, owner, name)
        return owner

    def _note_keying(self, owner: Any, name: str) -> None:
        self._may_be_keyed.add(datablock_of(owner).session_uid)

    def writing(self, owner: Any, name: str, target: Any) -> Any:
        """Returns what to set `name` on, in place of `target`, which stands for `owner`."""
        if isinstance(owner, MATH_VALUES):
            return self._part_of(owner, target)
        if isinstance(owner, _WITH_PROPERTIES) and self._has_room((type(owner), name)):
            return _Watched(target, self, owner, name)
        return target

    def assigning_item(self, items: Any, target: Any) -> Any:
        """Returns what to set an item on, in place of `target`, which stands for `items`."""
        if not isinstance(items, _WITH_ITEMS):
            return target
        if isinstance(items, _TYPES.bpy_struct):
            return _CustomProperties(target, self._values)
        _tell(self._sharing.editing_items, items)
        return self._part_of(items, target)

    def _part_of(self, items: Any, target: Any) -> Any:
        while isinstance(items, MATH_VALUES):  # A matrix's row belongs to the matrix, and that to the property.
            items = items.owner
        if type(items) is not _ARRAY or not self._has_room(type(owner := items.data), 5 * _MAX_ALIKE):
            return target
        return _Watched(target, self, owner, str(items).rpartition(".")[2].removesuffix(">"))

    def around_write(
        self, owner: Any, name: str, value: Any, earlier: Any, given: Callable[[], Any], run: Callable[[], None]
    ) -> None:
        """`run` assigns `value` to the property or to a part of it. `given` returns the whole that this asks for.

        `earlier` is the property's value if it has been changed in place already, and otherwise None.
        """
        write = prop = None
        with suppress(*READING_ERRORS):
            rna = owner.rna_type if isinstance(owner, _TYPES.bpy_prop_collection) else type(owner).bl_rna
            prop = rna.properties[name]
            # Reading a deprecated property prints a warning.
            if not (prop.is_readonly or getattr(prop, "is_deprecated", False)):
                write = self._begin(owner, name, plain(given()))
                write.earlier = earlier or write.earlier
        run()
        if write:
            with suppress(*READING_ERRORS):
                write.stored = plain(getattr(owner, name))
                self._trace.writes.append(write)
            _tell(self._stale.writing, owner, name)
            _tell(self._operators.writing, name, value)
            _tell(self._values.check, write, owner, prop, value)
            _tell(self._spaces.writing, write, owner, value)
            for watch in (self._parents, self._sharing, self._overwrites, self._surprises):
                _tell(watch.writing, write, owner)

    def _begin(self, owner: Any, name: str, given: Any) -> Write:
        datablock, line, path = datablock_of(owner), script_line() or 0, None
        with suppress(ValueError):
            path = "" if owner == datablock else owner.path_from_id()
        uid, address = datablock.session_uid, owner.as_pointer() if isinstance(owner, _TYPES.bpy_struct) else 0
        write = Write(line, uid, path, address, name, plain(getattr(owner, name)), given)
        if uid not in self._animated or (uid in self._may_be_keyed and write.data_path not in self._animated[uid]):
            self._animated[uid] = {curve.data_path for curve in playing_curves(datablock)}
            self._may_be_keyed.discard(uid)
        write.was_animated = write.data_path in self._animated[uid]
        write.was_controlled = bool(getattr(owner, "is_linked", False) or getattr(owner, "constraints", False))
        if name == "parent" and isinstance(owner, _TYPES.Object):
            self._parents.before_parenting(owner)
        self._overwrites.before_writing(write, owner)
        return write

    def around_operator(self, dotted: str, arguments: dict[str, Any], run: Callable[[], Result]) -> Result:
        if is_watched := self._has_room(dotted):
            for check in (self._operators.before, self._values.check_arguments, self._surprises.before_operator):
                _tell(check, dotted, arguments)
            _tell(self._spaces.placing, arguments.get("location"))
        result = run()
        self._trace.last_operator_line = script_line() or 0
        self._stale.after_operator(dotted)
        if is_watched:
            _tell(self._operators.after, dotted, result)
        return result

    def evaluated(self) -> None:
        """Call this for whatever brings the scene up to date unseen, such as a tool."""
        self._stale.evaluated()

    def finish(self) -> None:
        for watch in (self._arithmetic, self._sharing, self._parents, self._overwrites):
            _tell(watch.finish)


class _Watched:
    """A proxy for the target of one assignment, which is the property `name` of `owner`, or a part of it."""

    def __init__(self, target: Any, tracer: Tracer, owner: Any, name: str) -> None:
        vars(self).update(_target=target, _tracer=tracer, _owner=owner, _name=name, _earlier=None)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._target, name)
        if name == self._name and isinstance(value, MATH_VALUES):  # `+=` changes these in place, before it assigns.
            vars(self)["_earlier"] = plain(value)
        return value

    def __getitem__(self, key: Any) -> Any:
        return self._target[key]

    def __delattr__(self, name: str) -> None:
        delattr(self._target, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._assign(setattr, name, value)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._assign(operator.setitem, key, value)

    def _assign(self, assign: Callable[[Any, Any, Any], None], key: Any, value: Any) -> None:
        def given() -> Any:
            if assign is setattr and key == self._name:
                return value
            whole = getattr(self._owner, self._name)
            if isinstance(whole, Matrix) or None in (plain(whole), plain(value)):
                return None
            assign(copy := whole.copy() if isinstance(whole, MATH_VALUES) else list(whole), key, value)
            return copy

        run = partial(assign, self._target, key, value)
        self._tracer.around_write(self._owner, self._name, value, self._earlier, given, run)


class _CustomProperties:
    def __init__(self, owner: Any, watch: values.ValueWatch) -> None:
        self._owner, self._watch = owner, watch

    def __getitem__(self, key: Any) -> Any:
        return self._owner[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        _tell(self._watch.check_custom_property, self._owner, key, value)
        self._owner[key] = value
