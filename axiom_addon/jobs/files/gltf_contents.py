"""Reads a glTF file that Blender wrote.

Its importer would not give the file's figures: it adds objects, renames clips, and poses the model by the first clip.
"""

import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from mathutils import Matrix, Quaternion

from ....core.report import Json
from .contents import Contents, Part

_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_NUMBER_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "MAT4": 16}
_TRIANGLES = 4


def read_gltf(path: Path) -> Contents:
    return _Gltf(path).contents()


class _Gltf:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        if data.startswith(b"glTF"):
            end = 20 + struct.unpack_from("<I", data, 12)[0]
            self._json, self._buffer = json.loads(data[20:end]), data[end + 8 :]
        else:
            self._json = json.loads(data)
            self._buffer = b"".join((path.parent / unquote(part["uri"])).read_bytes() for part in self._all("buffers"))

    def _all(self, kind: str) -> list[Json]:
        return self._json.get(kind) or []

    def contents(self) -> Contents:
        nodes, places = self._all("nodes"), self._places()
        joints = {joint for skin in self._all("skins") for joint in skin["joints"]}
        animated = {channel["target"].get("node") for clip in self._all("animations") for channel in clip["channels"]}
        contents = Contents(
            materials=[material.get("name", "") for material in self._all("materials")],
            textures=[image.get("name", "") for image in self._all("images")],
            clips={clip["name"]: self._seconds(clip) for clip in self._all("animations")},
            is_at_rest=True,
        )
        for number, matrix in places.items():
            if number in joints:
                continue
            node = nodes[number]
            part = Part(node.get("name", ""), _kind(node, joints), is_animated=number in animated)
            bones = [child for child in node.get("children", ()) if child in joints]
            for bone in bones:  # The list grows as the search goes on.
                bones += [child for child in nodes[bone].get("children", ()) if child in joints]
            part.bones = len(bones)
            contents.parts.append(part)
            if "skin" in node:  # Its joints place a skinned mesh. In the rest pose, they all agree.
                part.is_skinned, skin = True, self._all("skins")[node["skin"]]
                bind = self._values(skin["inverseBindMatrices"])[0].reshape(4, 4).T
                contents.enclose(self._read_mesh(node, part), places[skin["joints"][0]] @ bind)
            elif "mesh" in node:
                contents.enclose(self._read_mesh(node, part), matrix)
        return contents

    def _places(self) -> dict[int, Any]:
        """The world matrix of each node that is in a scene."""
        places = {}
        pending = [(root, _Y_UP_TO_Z_UP) for scene in self._all("scenes") for root in scene.get("nodes", ())]
        for number, above in pending:  # The list grows as the search goes on.
            node = self._all("nodes")[number]
            x, y, z, w = node.get("rotation", (0, 0, 0, 1))
            local = Matrix.LocRotScale(node.get("translation"), Quaternion((w, x, y, z)), node.get("scale"))
            places[number] = above @ np.array(local)
            pending += [(child, places[number]) for child in node.get("children", ())]
        return places

    def _read_mesh(self, node: Json, part: Part) -> Any:
        """Fills in the part's counts, and returns the positions of its vertices."""
        mesh, positions = self._all("meshes")[node["mesh"]], []
        part.shape_keys = mesh.get("extras", {}).get("targetNames", [])
        for primitive in mesh["primitives"]:
            attributes = primitive["attributes"]
            points = self._values(attributes["POSITION"])
            for weight, target in zip(mesh.get("weights", ()), primitive.get("targets", ()), strict=False):
                points = points + weight * self._values(target["POSITION"]) if weight else points
            positions.append(points)
            corners = self._all("accessors")[primitive.get("indices", attributes["POSITION"])]["count"]
            triangles = corners // 3 if primitive.get("mode", _TRIANGLES) == _TRIANGLES else 0
            uv_maps, colors = (sum(name.startswith(kind) for name in attributes) for kind in ("TEXCOORD_", "COLOR_"))
            part.absorb(Part("", "MESH", None, len(points), triangles, uv_maps, colors))
        return np.concatenate(positions)

    def _values(self, number: int) -> Any:
        accessor = self._all("accessors")[number]
        count, width = accessor["count"], _WIDTHS[accessor["type"]]
        values = self._array(accessor, count, width) if "bufferView" in accessor else np.zeros((count, width))
        if sparse := accessor.get("sparse"):
            values = values.copy()
            rows = self._array(sparse["indices"], sparse["count"], 1).ravel()
            values[rows] = self._array(accessor | {"byteOffset": 0} | sparse["values"], sparse["count"], width)
        return values

    def _array(self, source: Json, count: int, width: int) -> Any:
        start = self._all("bufferViews")[source["bufferView"]].get("byteOffset", 0) + source.get("byteOffset", 0)
        kind = _NUMBER_TYPES[source["componentType"]]
        return np.frombuffer(self._buffer, kind, count * width, start).reshape(count, width)

    def _seconds(self, clip: Json) -> float:
        times = [self._all("accessors")[sampler["input"]] for sampler in clip["samplers"]]
        return float(max(entry["max"][0] for entry in times) - min(entry["min"][0] for entry in times))


def _kind(node: Json, joints: set[int]) -> str:
    if "mesh" in node:
        return "MESH"
    if "camera" in node:
        return "CAMERA"
    if "KHR_lights_punctual" in node.get("extensions", ()):
        return "LIGHT"
    return "EMPTY" if joints.isdisjoint(node.get("children", ())) else "ARMATURE"
