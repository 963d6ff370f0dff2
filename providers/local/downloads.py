"""What every download shares: it needs online access, and the user's consent after they have seen its size."""

from ...core.network import OFFLINE_ADVICE
from ..faults import ModelError
from ..messages import User


class NotFetched(ModelError):
    """A download was declined, or failed. Something smaller may still be worth offering."""


def readable_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"


def require_online(what: str, online: bool) -> None:
    if not online:
        raise NotFetched(f"Axiom needs to download {what}, but Blender's online access is off. {OFFLINE_ADVICE}")


async def require_consent(user: User, what: str, size: float, remark: str = "") -> None:
    if not await user.agrees_to_download(f"Download {what} ({readable_size(size)})? {remark}".strip()):
        raise NotFetched(f"The download of {what} ({readable_size(size)}) was not agreed to.")
