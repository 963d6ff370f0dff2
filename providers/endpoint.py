"""Where a request goes."""

from dataclasses import dataclass, field

from ..core.network import public_form
from .keys import Key
from .vendors import Vendor

HOSTED_SILENCE_SECONDS = 180
SELF_HOSTED_SILENCE_SECONDS = 600


@dataclass(frozen=True)
class Endpoint:
    vendor: Vendor
    # Empty when litellm supplies the address.
    address: str
    model: str = ""
    key: Key = field(default_factory=Key)
    # The user's own limits, or 0 for the defaults.
    silence_seconds: int = 0
    context_tokens: int = 0
    # One of `settings.THINKING_LEVELS`.
    thinking: str = "AUTO"

    @property
    def name(self) -> str:
        """The server's name in messages."""
        if not self.address:
            return self.model.partition("/")[0]
        is_usual = self.address == self.vendor.address or not self.vendor.takes_address
        return self.vendor.label if is_usual else public_form(self.address)

    @property
    def effort(self) -> str | None:
        """The Thinking setting in the word that most servers use. None leaves it to the model."""
        return {"AUTO": None, "OFF": "none"}.get(self.thinking, self.thinking.lower())

    @property
    def timeout_seconds(self) -> int:
        """How long the server may send nothing at all."""
        default = SELF_HOSTED_SILENCE_SECONDS if self.vendor.is_self_hosted else HOSTED_SILENCE_SECONDS
        return self.silence_seconds or default
