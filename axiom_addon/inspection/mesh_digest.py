"""A mesh's digest. Reading its attribute arrays whole is far quicker than visiting its elements."""

from typing import Any

from .digest import checksum, fields

MAX_WEIGHTED_VERTICES = 20_000

# An attribute's type: the property that holds its values, their numpy type and length.
LAYOUTS = {
    "FLOAT": ("value", "f4", 1),
    "INT": ("value", "i4", 1),
    "INT8": ("value", "i4", 1),
    "BOOLEAN": ("value", "?", 1),
    "FLOAT2": ("vector", "f4", 2),
    "FLOAT_VECTOR": ("vector", "f4", 3),
    "FLOAT_COLOR": ("color", "f4", 4),
    "BYTE_COLOR": ("color", "f4", 4),
    "INT16_2D": ("value", "i4", 2),
    "INT32_2D": ("value", "i4", 2),
    "QUATERNION": ("value", "f4", 4),
    "FLOAT4X4": ("value", "f4", 16),
}
_SELECTION = (".select_", ".uv_select_", ".vs.", ".es.")
_VIEW_WORDS = """vertices edges loops polygons attributes color_attributes vertex_colors uv_layers vertex_normals
    polygon_normals corner_normals uv_layer_clone uv_layer_stencil uv_layer_clone_index uv_layer_stencil_index"""
# What these hold is read from the attributes.
ELEMENT_VIEWS = frozenset(_VIEW_WORDS.split())


def mesh_fields(mesh: Any, *, with_weights: bool) -> dict[str, Any]:
    layers: dict[str, dict[str, Any]] = {"geometry": {}, "selection": {}}
    for attribute in mesh.attributes:
        if layout := LAYOUTS.get(attribute.data_type):
            name, data = attribute.name, attribute.data
            layers["selection" if name.startswith(_SELECTION) else "geometry"][name] = checksum(data, *layout)
    found = fields(mesh, ELEMENT_VIEWS) | {"face sizes": checksum(mesh.polygons, "loop_start", "i4")}
    if not mesh.is_editmode:  # There its attributes read as empty.
        found |= layers
    if with_weights:
        # Weights can be read only a vertex at a time, so a large mesh is sampled.
        vertices = mesh.vertices
        sample = (vertices[index] for index in range(0, len(vertices), len(vertices) // MAX_WEIGHTED_VERTICES + 1))
        found["weights"] = hash(tuple(tuple((item.group, item.weight) for item in v.groups) for v in sample))
    return found
