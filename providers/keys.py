"""Where keys are kept: the environment, the system's keychain, or a private file where there is no keychain.

These calls can wait on the keychain's own dialog, so only the worker's threads make them.
"""

import json
import os
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path

import keyring
from filelock import FileLock
from keyring.errors import KeyringError, NoKeyringError

from ..core.errors import AxiomError
from ..core.home import folder, home, write_atomically
from ..core.versioned_json import parse_versioned, reading
from .vendors import VENDORS

FORMAT_VERSION = 1
MAX_KEY_CHARACTERS = 1_000
KEYCHAIN = "the system keychain"
_IN_KEYCHAIN = "in the keychain"  # No key has spaces.
_SHORTEST_SECRET = 6
_SDK_PREFIXES = ("OPENAI_", "ANTHROPIC_")


@dataclass(frozen=True)
class Key:
    secret: str = field(default="", repr=False)
    # Where the key was found, for messages: a variable's name, the keychain, or the file.
    source: str = ""


_withheld: dict[str, str] = {}
_found: dict[str, Key] = {}
_found_at = 0
_secrets: set[str] = set()
# Held while a sign-in's tokens are being replaced. The worker must not exit then, since the old ones no longer work.
renewing = threading.Lock()


def withhold_from_environment() -> None:
    """Takes vendors' variables out of the environment.

    The SDKs read them by themselves, and would send one vendor's key or headers to another.
    """
    variables = {name for vendor in VENDORS.values() for name in vendor.key_variables}
    _secrets.update(value.strip() for name, value in os.environ.items() if re.search("(KEY|TOKEN|SECRET)$", name))
    for name in [name for name in os.environ if name in variables or name.startswith(_SDK_PREFIXES)]:
        _withheld[name] = os.environ.pop(name)


def users_environment() -> dict[str, str]:
    """The environment for a program of the user's own: with the variables that were withheld, and none of Axiom's."""
    return {name: value for name, value in {**os.environ, **_withheld}.items() if not name.startswith("AXIOM_")}


def keep_secret(*secrets: str) -> None:
    _secrets.update(secrets)


def redact(text: str) -> str:
    """Hides every known key in `text`, since servers quote requests in their errors."""
    for secret in tuple(_secrets):  # Another thread may add one.
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return text


def find_key(account: str) -> Key:
    """Returns the account's key from the environment or the store, or an empty Key if there is none."""
    global _found_at
    if _found_at != (changed_at := _file().stat().st_mtime_ns if _file().exists() else 0):
        _found_at = changed_at
        clear_cache()  # Another Blender, or a command, has saved or deleted a key.
    if not (found := _found.get(account)):
        key = _from_environment(account) or _from_store(account)
        if not key:
            return Key()
        _secrets.add(key.secret)
        found = _found[account] = Key(_checked(key.secret, f"The key in {key.source}"), key.source)
    return found


def clear_cache() -> None:
    """Clears the cache of keys. Call it after a key was refused, since it may have been changed in the keychain."""
    _found.clear()


def save_key(account: str, secret: str) -> None:
    """Stores the key in the keychain, or in the file if there is no keychain. An empty secret deletes the key."""
    secret = _checked(secret, "That key") if secret.strip() else ""
    _secrets.add(secret)
    clear_cache()
    try:
        if secret:
            keyring.set_password(_service(), account, secret)
        elif _read_file().get(account) == _IN_KEYCHAIN and keyring.get_password(_service(), account):
            keyring.delete_password(_service(), account)
    except NoKeyringError:
        _write_file(account, secret)
    except KeyringError:
        raise AxiomError("The system keychain is locked or refused the key; unlock it and try again.") from None
    else:
        _write_file(account, _IN_KEYCHAIN if secret else "")


def _checked(secret: str, subject: str) -> str:
    if not re.fullmatch(rf"[!-~]{{1,{MAX_KEY_CHARACTERS}}}", secret.strip()):
        raise AxiomError(f"{subject} holds spaces or characters that no key has, or is too long; copy it again.")
    return secret.strip()


def _from_environment(account: str) -> Key | None:
    # litellm's usual variable for a provider. If a provider has other variables, litellm reads them itself.
    usual = (f"{account.removeprefix('litellm/').upper()}_API_KEY",)
    for name in VENDORS[account].key_variables if account in VENDORS else usual:
        if secret := (_withheld.get(name) or os.environ.get(name, "")).strip():
            return Key(secret, name)
    return None


def _service() -> str:
    return f"Axiom ({home()})" if os.environ.get("AXIOM_HOME") else "Axiom"


def _from_keychain(account: str) -> Key | None:
    try:
        return Key(secret, KEYCHAIN) if (secret := keyring.get_password(_service(), account)) else None
    except NoKeyringError:
        return None
    except KeyringError:
        raise AxiomError("The system keychain is locked; unlock it and try again.") from None


def _file() -> Path:
    return home() / "keys.json"


def _read_file() -> dict[str, str]:
    with reading(_file(), "Delete that file and enter the key again."):
        if not _file().exists():
            return {}
        stored = parse_versioned(_file().read_bytes(), FORMAT_VERSION, {"keys": dict})["keys"]
        return {account: secret.strip() for account, secret in stored.items()}


def _from_store(account: str) -> Key | None:
    # The file says which keys the keychain has, so the user is never asked to unlock it for a missing key.
    secret = _read_file().get(account)
    if secret == _IN_KEYCHAIN:
        return _from_keychain(account)
    return Key(secret, str(_file())) if secret else None


def _write_file(account: str, secret: str) -> None:
    if not secret and not _file().exists():
        return
    try:
        with FileLock(folder() / "keys.lock"):
            stored = {name: value for name, value in (_read_file() | {account: secret}).items() if value}
            write_atomically(_file(), json.dumps({"version": FORMAT_VERSION, "keys": stored}), private=True)
    except OSError as error:
        raise AxiomError(f"Axiom cannot write {_file()}: {error.strerror}.") from None
