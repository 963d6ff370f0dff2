"""What can go wrong with a model. Each message is one sentence that says what to do."""

from ..core.errors import AxiomError
from ..core.usage import Usage


class ModelError(AxiomError):
    # What the failed reply was billed for, where the server said.
    usage: Usage | None = None


class Transient(ModelError):
    """The same request may succeed later. `cause` is for the countdown, and `waits` are the seconds before each try."""

    def __init__(self, cause: str, advice: str, waits: tuple[float, ...], asked_wait: float | None = None) -> None:
        super().__init__(f"{cause}; {advice}.")
        self.cause, self.waits, self.asked_wait = cause, waits, asked_wait


class Rejected(ModelError):
    """The server found fault with the request itself. `detail` has the server's own text."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class ToolsUnsupported(Rejected):
    pass


class PicturesUnsupported(Rejected):
    pass


class StaleReasoning(Rejected):
    """The server no longer accepts reasoning that it signed or encrypted."""


class UserAfterTool(Rejected):
    """The server wants a reply between a tool's result and a user's message, as Mistral's models do."""


class MalformedCall(ModelError):
    """The model wrote a call that its server could not read. `written` is the model's text, if that is known."""

    def __init__(self, cause: str, written: str = "") -> None:
        super().__init__(cause)
        self.written = written


class NoCredit(ModelError):
    """`affordable_tokens` is the longest reply that the credit still pays for, if the server said."""

    def __init__(self, server: str, affordable_tokens: int = 0) -> None:
        super().__init__(f"Your credit or quota at {server} is used up; add credit, or choose another model.")
        self.affordable_tokens = affordable_tokens


class BadKey(ModelError):
    pass


class SignedOut(ModelError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; press Continue with ChatGPT, or run `axiom login`.")


class Refused(ModelError):
    def __init__(self) -> None:
        super().__init__("The model or its provider declined this request; reword it, or choose another model.")


class ContextOverflow(ModelError):
    def __init__(
        self, window: int | None = None, advice: str = "send less, start a new conversation, or choose a larger model"
    ) -> None:
        super().__init__(f"This does not fit the model's context; {advice}.")
        self.window = window


class UnknownModel(ModelError):
    def __init__(self, model: str, server: str, available: list[str]) -> None:
        advice = f"choose one that it has: {', '.join(available[:15])}" if available else "check the name and address"
        super().__init__(f"{server} has no model {model!r}, or has retired it; {advice}.")


def cut_off() -> Transient:
    return Transient("The reply was cut off, so none of it was run", "send the request again", (0.5, 2))


class TooLong(ModelError):
    pass


def is_outage(error: Exception) -> bool:
    """Whether the service or Axiom itself failed, and not the model at its task."""
    if not isinstance(error, AxiomError):
        return True
    return isinstance(error, ModelError) and not isinstance(error, TooLong | ContextOverflow | Refused)


def too_long(advice: str = "ask for less at once") -> TooLong:
    return TooLong(f"The reply ran past the model's length limit, so none of it was run; {advice}.")
