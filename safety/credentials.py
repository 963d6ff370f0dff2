"""Finds keys, tokens and signed links in JSON text, which must not be stored."""

import json
import os
import re

_CREDENTIAL = re.compile(
    r"""
      "(?:\w{1,30}_)?(?:api_?[kK]ey|token|secret|password|[aA]uthorization|credentials?)":\ "(?:[^"\\]|\\.)+
    | \b(?:sk-|gsk_|xai-|hf_|ghp_|AIza)(?=[\w-]{0,60}\d)[\w-]{20,}
    | \b(?:Bearer|Token)\ (?=[\w.~+/-]{0,60}\d)[\w.~+/-]{20,}
    | [?&](?i:[\w-]{0,20}(?:token|key|sig|signature|credential))=[^&"\s]+
    | ://[^/:@"\s]{1,100}:[^/@"\s]{1,200}@
    """,
    re.VERBOSE,
)
_SHORTEST_SECRET = 12


def without_credentials(text: str) -> str:
    for name, value in os.environ.items():
        if name.endswith(("KEY", "TOKEN", "SECRET")) and len(secret := value.strip()) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return _CREDENTIAL.sub("[key]", text)


def holds_credentials(value: object) -> bool:
    return without_credentials(text := json.dumps(value, ensure_ascii=False, default=str)) != text
