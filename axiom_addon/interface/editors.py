"""What Blender decides in C, and so tells no script: its editors, its modes, and the keymaps that each of them uses."""

from dataclasses import dataclass, field
from typing import Any

import bpy

# The active object's type, and the mode as `context.mode` names it.
State = tuple[str, str]

_PENCIL_MODES = "EDIT_{0} PAINT_{0} SCULPT_{0} WEIGHT_{0} VERTEX_{0}"
_OTHER_MODES = {
    "MESH": "EDIT_MESH SCULPT PAINT_WEIGHT PAINT_VERTEX PAINT_TEXTURE PARTICLE",
    "ARMATURE": "EDIT_ARMATURE POSE",
    "CURVE": "EDIT_CURVE",
    "SURFACE": "EDIT_SURFACE",
    "FONT": "EDIT_TEXT",
    "META": "EDIT_METABALL",
    "LATTICE": "EDIT_LATTICE",
    "CURVES": "EDIT_CURVES SCULPT_CURVES",
    "POINTCLOUD": "EDIT_POINTCLOUD",
    "GPENCIL": _PENCIL_MODES.format("GPENCIL"),
    "GREASEPENCIL": _PENCIL_MODES.format("GREASE_PENCIL"),
}
# For each mode: `Object.mode`, the `bl_context` of its sidebar panels, and its keymaps.
_MODES = {
    "OBJECT": ("OBJECT", "objectmode", "Object Mode"),
    "EDIT_MESH": ("EDIT", "mesh_edit", "Mesh"),
    "EDIT_CURVE": ("EDIT", "curve_edit", "Curve"),
    "EDIT_SURFACE": ("EDIT", "surface_edit", "Curve"),
    "EDIT_TEXT": ("EDIT", "text_edit", "Font"),
    "EDIT_ARMATURE": ("EDIT", "armature_edit", "Armature"),
    "EDIT_METABALL": ("EDIT", "mball_edit", "Metaball"),
    "EDIT_LATTICE": ("EDIT", "lattice_edit", "Lattice"),
    "EDIT_CURVES": ("EDIT", "curves_edit", "Curves"),
    "EDIT_POINTCLOUD": ("EDIT", "pointcloud_edit", "Point Cloud"),
    "POSE": ("POSE", "posemode", "Pose"),
    "SCULPT": ("SCULPT", "sculpt_mode paint_common", "Sculpt"),
    "PAINT_WEIGHT": ("WEIGHT_PAINT", "weightpaint paint_common", "Weight Paint"),
    "PAINT_VERTEX": ("VERTEX_PAINT", "vertexpaint paint_common", "Vertex Paint"),
    "PAINT_TEXTURE": ("TEXTURE_PAINT", "imagepaint paint_common", "Image Paint"),
    "PARTICLE": ("PARTICLE_EDIT", "particlemode paint_common", "Particle"),
    "SCULPT_CURVES": ("SCULPT_CURVES", "curves_sculpt paint_common", "Sculpt Curves"),
    "EDIT_GPENCIL": ("EDIT_GPENCIL", "greasepencil_edit", "Grease Pencil Stroke Edit Mode"),
    "PAINT_GPENCIL": ("PAINT_GPENCIL", "greasepencil_paint", "Grease Pencil Stroke Paint Mode"),
    "SCULPT_GPENCIL": ("SCULPT_GPENCIL", "greasepencil_sculpt", "Grease Pencil Stroke Sculpt Mode"),
    "WEIGHT_GPENCIL": ("WEIGHT_GPENCIL", "greasepencil_weight", "Grease Pencil Stroke Weight Mode"),
    "VERTEX_GPENCIL": ("VERTEX_GPENCIL", "greasepencil_vertex", "Grease Pencil Stroke Vertex Mode"),
    "EDIT_GREASE_PENCIL": ("EDIT", "grease_pencil_edit", "Grease Pencil Edit Mode,Grease Pencil Selection"),
    "PAINT_GREASE_PENCIL": (
        "PAINT_GREASE_PENCIL",
        "grease_pencil_paint",
        "Grease Pencil Paint Mode,Grease Pencil Draw Mode",
    ),
    "SCULPT_GREASE_PENCIL": ("SCULPT_GREASE_PENCIL", "grease_pencil_sculpt paint_common", "Grease Pencil Sculpt Mode"),
    "WEIGHT_GREASE_PENCIL": ("WEIGHT_GREASE_PENCIL", "greasepencil_weight", "Grease Pencil Weight Paint"),
    "VERTEX_GREASE_PENCIL": ("VERTEX_GREASE_PENCIL", "greasepencil_vertex", "Grease Pencil Vertex Paint"),
}


def enum_values(owner: Any, name: str) -> tuple[str, ...]:
    return tuple(item.identifier for item in owner.bl_rna.properties[name].enum_items_static)


def all_states() -> tuple[State, ...]:
    # Blender names both kinds of Grease Pencil in the versions around the change, and can make only one.
    unused = "GPENCIL" if bpy.app.version >= (4, 3) else "GREASEPENCIL"
    kinds = [kind for kind in enum_values(bpy.types.Object, "type") if kind != unused]
    modes = enum_values(bpy.types.Context, "mode")
    others = [(kind, mode) for kind in kinds for mode in _OTHER_MODES.get(kind, "").split() if mode in modes]
    return (*((kind, "OBJECT") for kind in kinds), *others)


def object_mode(mode: str) -> str:
    return _MODES[mode][0]


def shows_panels_for(mode: str, panel_context: str) -> bool:
    return panel_context.lstrip(".") in _MODES[mode][1].split()


@dataclass(frozen=True, eq=False)
class Editor:
    ui_type: str
    area_type: str
    name: str
    space: str
    keymap_names: str = ""
    # What the editor's space always answers. A tuple holds the values that the artist can choose from.
    facts: dict[str, Any] = field(default_factory=dict)
    # The only state in which the editor has anything to work on.
    state: State | None = None

    def keymaps(self, mode: str) -> list[str]:
        """The keymaps that get a key pressed over this editor, the first to get it first."""
        of_mode = f"{_MODES[mode][2]},Object Non-modal," if self.area_type == "VIEW_3D" else ""
        return f"{of_mode}{self.keymap_names},Frames,Screen,Window".split(",")


def _node_editor(tree: str, name: str, *uses: str) -> Editor:
    facts = {"tree_type": tree} | dict.fromkeys(("node_tree_sub_type", "geometry_nodes_type") if uses else (), uses)
    return Editor(tree, "NODE_EDITOR", name, "SpaceNodeEditor", "Node Editor,Node Generic", facts)


def all_editors() -> list[Editor]:
    """For a thing that is in several of them, the first is named."""
    dope_sheet = ("SpaceDopeSheetEditor", "Dopesheet,Dopesheet Generic,Animation")
    graph = ("SpaceGraphEditor", "Graph Editor,Graph Editor Generic,Animation")
    browser = ("SpaceFileBrowser", "File Browser")
    sheets = tuple(mode for mode in enum_values(bpy.types.SpaceDopeSheetEditor, "mode") if mode != "TIMELINE")
    uv = {"mode": "UV", "show_uvedit": True, "show_render": False}
    image = {"mode": ("VIEW", "PAINT", "MASK"), "show_uvedit": False}
    trees: list[Any] = bpy.types.NodeTree.__subclasses__()
    return [
        Editor("TOPBAR", "TOPBAR", "Top Bar", "Space"),
        Editor("PROPERTIES", "PROPERTIES", "Properties", "SpaceProperties", "Property Editor"),
        Editor("VIEW_3D", "VIEW_3D", "3D Viewport", "SpaceView3D", "3D View,3D View Generic"),
        Editor("PREFERENCES", "PREFERENCES", "Preferences", "SpacePreferences"),
        Editor("OUTLINER", "OUTLINER", "Outliner", "SpaceOutliner", "Outliner"),
        _node_editor("ShaderNodeTree", "Shader Editor"),
        _node_editor("GeometryNodeTree", "Geometry Node Editor", "MODIFIER", "TOOL"),
        _node_editor("CompositorNodeTree", "Compositor", "SCENE", "SEQUENCER"),
        Editor(
            "UV", "IMAGE_EDITOR", "UV Editor", "SpaceImageEditor", "UV Editor,Image,Image Generic", uv,
            ("MESH", "EDIT_MESH"),
        ),
        Editor("IMAGE_EDITOR", "IMAGE_EDITOR", "Image Editor", "SpaceImageEditor", "Image,Image Generic", image),
        Editor("TIMELINE", "DOPESHEET_EDITOR", "Timeline", *dope_sheet, {"mode": "TIMELINE"}),
        Editor("DOPESHEET", "DOPESHEET_EDITOR", "Dope Sheet", *dope_sheet, {"mode": sheets}),
        Editor("FCURVES", "GRAPH_EDITOR", "Graph Editor", *graph, {"mode": "FCURVES"}),
        Editor("DRIVERS", "GRAPH_EDITOR", "Drivers", *graph, {"mode": "DRIVERS"}),
        Editor("NLA_EDITOR", "NLA_EDITOR", "Nonlinear Animation", "SpaceNLA", "NLA Editor,NLA Generic,Animation"),
        Editor(
            "SEQUENCE_EDITOR", "SEQUENCE_EDITOR", "Video Sequencer", "SpaceSequenceEditor",
            "Sequencer,SequencerCommon,Video Sequence Editor",
        ),
        Editor("CLIP_EDITOR", "CLIP_EDITOR", "Movie Clip Editor", "SpaceClipEditor", "Clip Editor,Clip"),
        Editor("TEXT_EDITOR", "TEXT_EDITOR", "Text Editor", "SpaceTextEditor", "Text,Text Generic"),
        Editor("CONSOLE", "CONSOLE", "Python Console", "SpaceConsole", "Console"),
        Editor("INFO", "INFO", "Info", "SpaceInfo", "Info"),
        Editor("SPREADSHEET", "SPREADSHEET", "Spreadsheet", "SpaceSpreadsheet", "Spreadsheet Generic"),
        Editor("FILES", "FILE_BROWSER", "File Browser", *browser, {"browse_mode": "FILES"}),
        Editor("ASSETS", "FILE_BROWSER", "Asset Browser", *browser, {"browse_mode": "ASSETS"}),
        *(
            _node_editor(tree.bl_rna.identifier, tree.bl_label)
            for tree in trees
            if isinstance(getattr(tree, "bl_label", None), str) and tree.is_registered
        ),
    ]  # fmt: skip
