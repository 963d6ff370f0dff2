"""ChatGPT's tokens at rest.

They are too long for Windows's keychain, and must be replaced all at once. So they are encrypted in the account's
record, with a key that is kept as any other is.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock, Timeout

from ...core.errors import AxiomError
from ...core.home import folder, home
from ...storage.chatgpt_account import Account, load_account, save_account
from .. import keys

_KEY_ACCOUNT = "chatgpt sign-in"
_LOCK_SECONDS = 90


@dataclass(frozen=True)
class Tokens:
    access: str = field(repr=False)
    refresh: str = field(repr=False)
    expires_at: float

    def __post_init__(self) -> None:
        keys.keep_secret(self.access, self.refresh)


@contextmanager
def locked_account() -> Iterator[Account]:
    """All Blenders share this lock, since a refresh token that is used twice ends the sign-in."""
    try:
        with FileLock(folder() / "chatgpt.lock", timeout=_LOCK_SECONDS), keys.renewing:
            yield load_account()
    except Timeout:
        raise AxiomError("Another Blender is still renewing the ChatGPT sign-in; try again.") from None
    except OSError as error:
        raise AxiomError(f"Axiom cannot keep the sign-in in {home()}: {error.strerror}.") from None


def read_tokens(account: Account) -> Tokens | None:
    """None also if the key is out of reach, as the keychain is over SSH."""
    if account.tokens:
        with suppress(InvalidToken, ValueError):
            return Tokens(**json.loads(Fernet(keys.find_key(_KEY_ACCOUNT).secret).decrypt(account.tokens)))
    return None


def write_tokens(account: Account, tokens: Tokens) -> None:
    if not (key := keys.find_key(_KEY_ACCOUNT).secret):
        keys.save_key(_KEY_ACCOUNT, key := Fernet.generate_key().decode())
    encrypted = Fernet(key).encrypt(json.dumps(asdict(tokens)).encode())
    save_account(replace(account, tokens=encrypted.decode()))
