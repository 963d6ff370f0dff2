"""The texts that models read. They are files, so that they can be edited as prose."""

import functools
from pathlib import Path


@functools.cache
def read_prompt(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").removesuffix("\n")
