"""The names of an OpenEXR file's channels. Blender has no call that lists them."""

import struct
from pathlib import Path

_MULTIPART = 0x1000
_MAX_HEADER_BYTES = 2**24
_BYTES_AFTER_CHANNEL_NAME = 16


def channel_names(path: Path) -> list[str]:
    """Reads the names from the header. The file must be one that Blender wrote, since nothing is validated."""
    with path.open("rb") as file:
        head = file.read(_MAX_HEADER_BYTES)
    names, at = [], 8
    while head[at]:  # An empty header ends the parts, and an empty name ends a part's attributes.
        while head[at]:
            attribute = head[at : head.index(b"\0", at)]
            at = head.index(b"\0", at + len(attribute) + 1) + 5
            end = at + struct.unpack_from("<i", head, at - 4)[0]
            while attribute == b"channels" and head[at]:
                names.append(name := head[at : head.index(b"\0", at)])
                at += len(name) + 1 + _BYTES_AFTER_CHANNEL_NAME
            at = end
        if not struct.unpack_from("<i", head, 4)[0] & _MULTIPART:
            break
        at += 1
    return [name.decode(errors="replace") for name in names]
