"""The files of small assets, by their names in a package."""

import io
import json
import struct
import zipfile
from urllib.parse import quote

from PIL import Image

# One triangle, 1 wide and 2 high.
TRIANGLE = struct.pack("<15f", 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 1)
OBJ = "mtllib my paint.mtl\nv 0 0 0\nv 100 0 0\nv 0 200 0\nvt 0 0\nusemtl Paint\nf 1/1 2/1 3/1\n"
# Eight by four pixels of white, in Radiance's format.
HDR = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 8\n" + bytes([128, 128, 128, 129]) * 32


def picture(color, kind="PNG"):
    Image.new("RGB", (4, 4), color).save(file := io.BytesIO(), kind)
    return file.getvalue()


def gltf(buffer="shape.bin", image="textures/red%20paint.png"):
    content = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "Sail", "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [{"name": "Cloth", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}],
        "images": [{"uri": image}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 2, 0]},
            {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "count": 3, "type": "VEC2"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(TRIANGLE)}],
        "buffers": [{"uri": buffer, "byteLength": len(TRIANGLE)}],
    }
    return json.dumps(content, indent=1).encode()


def glb(**uris):
    text = (text := gltf(**uris)) + b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def model_files(name="scene.gltf", texture="textures/red paint.png"):
    return {name: gltf(image=quote(texture)), "shape.bin": TRIANGLE, texture: picture("red")}


def obj_files(texture_line="map_Kd red.png"):
    return {
        "sail.obj": OBJ.encode(),
        "my paint.mtl": f"newmtl Paint\n{texture_line}\n".encode(),
        "red.png": picture("red"),
    }


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name) if isinstance(name, str) else name, content, compression)
    return file.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def files_holding(folder, *secrets):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(secret.encode() in path.read_bytes() for secret in secrets)]
