"""The record of the user's ChatGPT sign-in. The panel shows it, and only the worker can read its tokens."""

import json
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from ..core.home import home, write_atomically
from ..core.versioned_json import parse_versioned, reading

FORMAT_VERSION = 1
# Names a test server, which then stands for both OpenAI's sign-in and its API.
SERVER_VARIABLE = "AXIOM_CHATGPT_URL"
USAGE_PAGE = "https://chatgpt.com/settings/usage"


def issuer() -> str:
    return os.environ.get(SERVER_VARIABLE) or "https://auth.openai.com"


def api_address() -> str:
    return f"{os.environ.get(SERVER_VARIABLE) or 'https://api.openai.com'}/v1"


@dataclass(frozen=True)
class Account:
    """All but `tokens` outlasts signing out, since OpenAI wants the same computer and client to come back."""

    issuer: str
    # A random name for this computer.
    host_id: str = ""
    # What OpenAI issued to Axiom for this account, and whose account that is.
    client_id: str = ""
    subject: str = ""
    email: str = ""
    # The user withheld the use of their plan, so the next sign-in must ask again.
    needs_consent: bool = False
    # Encrypted. Empty when signed out.
    tokens: str = ""

    def unregistered(self) -> "Account":
        """This computer with no account."""
        return Account(issuer(), self.host_id)


def _file() -> Path:
    return home() / "chatgpt.json"


def load_account() -> Account:
    """Another server's record counts as none, so that tokens go only to the server that issued them."""
    with reading(_file(), "Delete that file and sign in again."):
        if not _file().exists():
            return Account(issuer())
        shape = {entry.name: entry.type for entry in fields(Account)}
        stored = parse_versioned(_file().read_bytes(), FORMAT_VERSION, shape)
    account = Account(**{name: stored[name] for name in shape})
    return account if account.issuer == issuer() else account.unregistered()


def save_account(account: Account) -> None:
    write_atomically(_file(), json.dumps({"version": FORMAT_VERSION, **asdict(account)}), private=True)
