"""Checked versions of standard functions that would read attributes, wait or log unseen by the guard."""

import functools
import random
import re
import string
import time
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from .guard_protocol import GuardProtocol

_FIELD_STEP = re.compile(r"\.([^.\[]+)|\[([^\]]+)\]")
_SEEDED_BY_THE_SYSTEM = ("random.seed", "numpy.random.seed", "numpy.random.default_rng")


def checked_version(dotted: str, real: Any, guard: GuardProtocol) -> Any:
    """Returns the replacement for the module member `real`, or `real` itself if it needs none."""

    def attrgetter(*paths: str) -> Callable[[Any], Any]:
        def get(owner: Any) -> Any:
            values = tuple(functools.reduce(guard.getattr, path.split("."), owner) for path in paths)
            return values if len(paths) > 1 else values[0]

        return get

    def methodcaller(name: str, /, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        return lambda owner: guard.getattr(owner, name)(*args, **kwargs)

    def sleep(seconds: float) -> None:
        real(min(seconds, max(0.0, guard.deadline.ends_at - time.monotonic())))
        guard.tick()

    def wraps(wrapped: Any) -> Callable[[Any], Any]:
        return lambda wrapper: real(wrapped, ("__name__", "__doc__"), ())(guard.writing(wrapper, "__name__"))

    if dotted in _SEEDED_BY_THE_SYSTEM:  # Seeded from the step's own numbers, a rehearsal and the real run agree.
        return lambda *args, **kwargs: real(*args, **kwargs) if args or kwargs else real(random.getrandbits(32))
    if dotted in ("itertools.count", "itertools.cycle", "itertools.repeat"):
        return lambda *args, **kwargs: guard.paced(real(*args, **kwargs))
    if dotted.startswith("logging.") and callable(real):
        return vars(_printing_logger())[dotted.removeprefix("logging.")]
    replacements = {
        "operator.attrgetter": attrgetter,
        "operator.methodcaller": methodcaller,
        "time.sleep": sleep,
        "functools.wraps": wraps,
    }
    return replacements.get(dotted, real)


def _printing_logger(*_: Any, **__: Any) -> SimpleNamespace:
    """Returns a logger that only prints. Real ones are shared with all of Blender, and can write files and sockets."""

    def printer(level: str) -> Callable[..., None]:
        return lambda message, *args, **_: print(f"{level.upper()}: {str(message) % args if args else message}")

    levels = {name: printer(name) for name in ("debug", "info", "warning", "error", "exception", "critical")}
    settings = dict.fromkeys(("basicConfig", "setLevel", "addHandler", "setFormatter"), lambda *_, **__: None)
    makers = dict.fromkeys(("getLogger", "Logger", "StreamHandler", "NullHandler", "Formatter"), _printing_logger)
    return SimpleNamespace(handlers=[], hasHandlers=lambda: True, **makers, **levels, **settings)


class _GuardedFormatter(string.Formatter):
    """`"{0.a.b}".format(x)` reads attributes, so it has to ask the guard too."""

    def __init__(self, guard: GuardProtocol) -> None:
        self._guard = guard

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, str]:
        first = re.split(r"[.\[]", field_name, maxsplit=1)[0]
        value = args[int(first or 0)] if first.isdigit() or not first else kwargs[first]
        for attribute, key in _FIELD_STEP.findall(field_name[len(first) :]):
            value = self._guard.getattr(value, attribute) if attribute else value[int(key) if key.isdigit() else key]
        return value, first


def guarded_format(owner: str | type[str], guard: GuardProtocol) -> SimpleNamespace:
    """Returns an object with checked versions of `format` and `format_map`, for one string or for `str` itself."""
    formatter = _GuardedFormatter(guard)
    bound = () if isinstance(owner, type) else (owner,)
    return SimpleNamespace(
        format=functools.partial(lambda text, /, *args, **kwargs: formatter.vformat(text, args, kwargs), *bound),
        format_map=functools.partial(lambda text, mapping: formatter.vformat(text, (), mapping), *bound),
    )
