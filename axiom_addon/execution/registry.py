"""The registry of tools. A typed function is a tool: its signature gives the schema, its docstring the description."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeVar, get_type_hints

from ...core.errors import AxiomError, nearest
from ...core.pending import Pending
from ...core.report import Json
from ...core.serving import TOOL_PREFIX
from ...safety import rules
from ...safety.policy import Blocked, Policy, Violation
from ...safety.workload import Estimate
from . import watchdog
from .call import Call, current_call
from .phases import Phases
from .preserving import Preserved, preserving
from .schema import check_object, object_schema
from .stand_in import CannotRehearse

# "writes" leaves the scene alone and changes something else, such as a file.
Effect = Literal["reads", "writes", "changes", "destroys"]
# Takes a tool's arguments, with their defaults, and returns what the call would cost, or None if that is unknown.
Estimator = Callable[..., list[Estimate] | None]
# Takes the same, and returns what the call must leave as it is.
Promise = Callable[..., Preserved | None]
_MAX_NOTES = 6
_DOMAINS_WITH_FILES = ("files", "assets", "projects", "review", "history")
# The other tools that read also use files, the window, or what Axiom remembers.
_READING_WORDS = """get_scene get_object get_material get_node_tree list_node_types measure measure_texel_density
    mesh_analysis find_problems check_manifold get_scene_budget estimate_operation_cost audit_scene_resources
    read_text"""
_READING_ONLY_THE_SCENE = frozenset(_READING_WORDS.split())
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    effect: Effect
    # The model is always offered the core tools, and finds the others with find_tools.
    is_core: bool = False
    # For tools that run scripts or other tools: checks those first, and sets what they need on the call.
    preflight: Callable[..., object] | None = None
    # None where the cost cannot be known beforehand.
    estimator: Estimator | None = None
    promise: Promise | None = None
    # The arguments of a core tool that are too seldom used to be described in every request.
    rare: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def domain(self) -> str:
        """The name of the folder that holds the tool's module, or of the module if that is no domain's."""
        *_, folder, module = self.function.__module__.split(".")
        return module if folder in ("tools", "execution") else folder

    @property
    def changes_scene(self) -> bool:
        return self.effect in ("changes", "destroys")

    @property
    def has_phases(self) -> bool:
        return inspect.isgeneratorfunction(self.function)

    @property
    def works_on_a_copy(self) -> bool:
        """Whether it needs nothing but the scene. Only such a tool is rehearsed."""
        if TOOLS.get(self.name) is not self:  # The second Blender knows only the registered tools.
            return False
        if self.effect == "reads":
            return self.name in _READING_ONLY_THE_SCENE
        return self.changes_scene and not self.has_phases and self.domain not in _DOMAINS_WITH_FILES

    def takes(self, argument: str) -> bool:
        return argument in self._parameters[0]

    @cached_property
    def _parameters(self) -> tuple[dict[str, Any], frozenset[str]]:
        annotations = get_type_hints(self.function, include_extras=True)
        parameters = inspect.signature(self.function).parameters
        required = frozenset(name for name, parameter in parameters.items() if parameter.default is parameter.empty)
        return {name: annotations[name] for name in parameters}, required

    @cached_property
    def description(self) -> Json:
        return {
            "name": self.name,
            "domain": self.domain,
            "description": " ".join((self.function.__doc__ or "").split()),
            "schema": object_schema(*self._parameters),
            "effect": self.effect,
            "core": self.is_core,
            **({"rare": list(self.rare)} if self.rare else {}),
        }

    def checked(self, arguments: Any) -> dict[str, Any]:
        return check_object(arguments, *self._parameters, self.name)

    def prepare(self, arguments: Any, call: Call) -> dict[str, Any]:
        """Checks all that can be checked without running, and returns the arguments as their annotated types."""
        if not self.works_on_a_copy:
            if call.request.stand_in:
                raise CannotRehearse
            call.as_build = None  # A rebuild runs on a copy.
        checked = self.checked(arguments)
        if self.preflight:
            self.preflight(call, **checked)
        elif self.effect != "reads":
            if call.request.permissions.policy is Policy.READ_ONLY:
                raise Blocked(Violation(rules.READ_ONLY, self.name))
            call.needs_checkpoint |= self.changes_scene and not self.has_phases
            call.writes |= self.effect == "writes" or self.has_phases
        return checked

    def call_within_step(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the tool as a part of the current call. This is what `tools.NAME(...)` does in a script."""
        names = list(self._parameters[0])
        if len(args) > len(names) or kwargs.keys() & names[: len(args)]:
            raise TypeError(f"{self.name} takes each of these once: {', '.join(names)}")
        return self.run_to_end(self.prepare(dict(zip(names, args, strict=False)) | kwargs, current_call()))

    def cost(self, arguments: dict[str, Any]) -> list[Estimate] | None:
        """What the call would add to the scene or take to render, as far as that can be known."""
        if not self.estimator:
            return [] if self.effect == "reads" else None
        return self.estimator(**self._with_defaults(arguments))

    def _with_defaults(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = inspect.signature(self.function).bind(**arguments)
        given.apply_defaults()
        return given.arguments

    def run(self, arguments: dict[str, Any]) -> Any:
        if (stand_in := current_call().request.stand_in) and not self.preflight:
            stand_in.calling_tool(self.domain, changes_scene=self.changes_scene)
        if (budget := current_call().budget).limits():
            for estimate in self.cost(arguments) or ():
                budget.spend(estimate, self.name)
        if self.effect == "writes":
            current_call().new_nodes.tidy()
        notes: list[str] = []
        promised = self.promise and self.promise(**self._with_defaults(arguments))
        with _noting(notes), preserving(promised, self.name, notes.append) if promised else nullcontext():
            run = partial(self.function, **arguments)
            result = current_call().acts.around_tool(self.name, arguments, run, has_effect=self.effect != "reads")
        if self.has_phases:
            return Phases(result, partial(_noting, notes), partial(_with_notes, notes))
        return _with_notes(notes, result)

    def run_to_end(self, arguments: dict[str, Any]) -> Any:
        acts = current_call().acts.done
        count, result = len(acts), self.run(arguments)
        if not isinstance(result, Pending):
            return result
        watchdog.stop_clock()  # A job has a time limit of its own.
        try:
            return result.result()
        except BaseException:
            del acts[count:]  # A script can catch the failure and go on.
            raise


TOOLS: dict[str, Tool] = {}
# A list for each tool that is running, since one can run another.
_notes: list[list[str]] = []


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    _notes.append(notes)
    try:
        yield
    finally:
        _notes.pop()


def _with_notes(notes: list[str], result: Any) -> Any:
    if not (notes and isinstance(result, dict)):
        return result
    distinct = list(dict.fromkeys(filter(None, (result.get("note"), *notes))))
    more = f" And {len(distinct) - _MAX_NOTES} more notes." if len(distinct) > _MAX_NOTES else ""
    return result | {"note": " ".join(distinct[:_MAX_NOTES]) + more}


def note(sentence: str) -> None:
    """Adds to the `note` of the running tool's result: what it also did, or could not do."""
    _notes[-1].append(sentence)


def free(**_: Any) -> list[Estimate]:
    """The cost of a tool that makes no object, face or texture."""
    return []


def tool(
    effect: Effect,
    *,
    core: bool = False,
    preflight: Callable[..., object] | None = None,
    cost: Estimator | None = None,
    preserves: Promise | None = None,
    rare: tuple[str, ...] = (),
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        TOOLS[function.__name__] = Tool(function, effect, core, preflight, cost, preserves, rare)
        return function

    return register


def find_tool(name: str) -> Tool:
    if (name := name.removeprefix(TOOL_PREFIX)) not in TOOLS:  # An MCP client knows it by the longer name.
        similar = ", ".join(nearest(name[:100], TOOLS, 3)) or "none"
        raise AxiomError(f"There is no tool {name[:100]!r}. The nearest: {similar}. find_tools searches them all.")
    return TOOLS[name]


def catalog() -> list[Json]:
    return [entry.description for entry in TOOLS.values()]


class _Schemas(dict[str, Json]):
    def __missing__(self, name: str) -> Json:
        return dict(find_tool(name).description["schema"])


# Each tool's schema by its name. Only those that are asked for are worked out.
SCHEMAS = _Schemas()
