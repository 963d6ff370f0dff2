"""Unfinished work that a tool returns in place of its result, so that the window stays responsive meanwhile."""

from abc import ABC, abstractmethod
from typing import Any

# What is being done, and how far along it is if that is known.
Progress = tuple[str, float | None]


class Pending(ABC):
    @abstractmethod
    def is_done(self) -> bool:
        """Must return at once, since the window's timer polls it."""

    @abstractmethod
    def result(self) -> Any:
        """Blocks until the work is done, and returns its value."""

    @abstractmethod
    def cancel(self) -> None: ...

    def progress(self) -> Progress | None:
        return None
