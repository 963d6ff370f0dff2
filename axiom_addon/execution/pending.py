"""Work that a tool returns in place of its result, so that a window stays alive while it goes on."""

from abc import ABC, abstractmethod
from typing import Any

# What is being done, and how far along it is if that is known.
Progress = tuple[str, float | None]


class Pending(ABC):
    @abstractmethod
    def is_done(self) -> bool:
        """A window asks again and again. It returns at once."""

    @abstractmethod
    def result(self) -> Any:
        """Waits for it."""

    @abstractmethod
    def cancel(self) -> None: ...

    def progress(self) -> Progress | None:
        return None
