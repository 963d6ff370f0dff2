"""Which fields of a .blend file are the artist's data. Every field is, unless it is listed here.

The names are those in the file, which for some fields are older than those in Blender's source. A name that a version
of Blender lacks does no harm.
"""

import re

FAKE_USER = 1 << 9
# Padding, the links between a list's items, and what Blender keeps only while it runs.
_NEVER_DATA = re.compile(r"_?pad\d*$|_pad|.*runtime|next$|prev$|sharing_info$|preview$|drawdata$|changed_timestamp$")
# What Blender works out from other fields, keeps for older versions, or makes when something is first read or drawn.
_DERIVED = {
    "ID": """newid lib tag us icon_id recalc recalc_up_to_undo_push recalc_after_undo_push session_uid deep_hash orig_id
        library_weak_reference""",
    "IDProperty": "len totallen",
    "Object": "mode restore_mode constinv lay base_flag base_local_view_bits pc_ids sculpt",
    "Mesh": "mpoly mloop mvert medge dvert mtface tface mcol mface fdata totface cd_flag",
    "CustomData": "typemap totlayer maxlayer totsize",
    "CustomDataLayer": "offset uid",
    "AttributeStorage": "dna_attributes_num",
    "Bone": "bone_mat arm_mat arm_head arm_tail arm_roll length size scaleIn scale_in_y scaleOut scale_out_y",
    "bArmature": "needs_flush_to_id layer_used",
    "bPose": "ctime",
    "bPoseChannel": """chan_mat pose_mat disp_mat disp_tail_mat constinv pose_head pose_tail constflag selectflag
        bboneflag child""",
    "bConstraint": "lin_error rot_error",
    "ModifierData": "execution_time",
    "ParticleSystemModifierData": "totdmvert totdmedge totdmface flag",
    "DecimateModifierData": "face_count",
    "NodesModifierData": "panels panels_num",
    "Curve": "edit_data_from_original",
    "FCurve": "curval prev_norm_factor prev_offset",
    "FModifier": "curve",
    "ChannelDriver": "curval",
    "DriverVar": "curval",
    "NlaStrip": "strip_time",
    "bNodeTree": "view_center view_width cur_index next_node_identifier_seed",
    "bNode": "ui_order identifier",
    "bNodeSocket": "link ns stack_index",
    "CurveMap": "range mintable maxtable ext_in ext_out",
    "CurveProfile": "segments_len",
    "Material": "tot_slots",
    "Image": "lastframe lastused gpuframenr gpuflag gpu_pass gpu_layer gpu_view",
    "ImageUser": "framenr",
    "MovieClip": "lastframe lastsize",
    "World": "last_update",
    "Scene": "customdata_mask customdata_mask_modal",
    "Editing": "recycle_max_cost act_imagedir act_sounddir",
    "View3DShading": "studio_light",
    "Base": "lay flag_from_collection flag_legacy local_view_bits local_collections_bits",
    "LayerCollection": "local_collections_bits",
    "PointCache": "mem_cache simframe editframe last_exact last_valid totpoint info cached_frames_len",
    "ParticleSystem": """imat cfra tree_frame bvhtree_frame totpart totunexist totchild totcached totchildcache recalc
        child clmd dt_frac lattice_strength fluid_springs tot_fluidsprings alloc_fluidsprings""",
    "HairKey": "world_co",
    "SoftBody": "totpoint totspring last_frame",
    "ClothSimSettings": "avg_spring_len",
    "CollisionModifierData": "mvert_num numverts tri_num time_x time_xnew is_static",
    "RigidBodyWorld": "ltime numbodies",
    "RigidBodyOb": "pos orn",
    "ToolSettings": """vpaint wpaint sculpt uvsculpt gp_paint gp_vertexpaint gp_sculptpaint gp_weightpaint curves_sculpt
        imapaint particle gp_sculpt unified_paint_settings
        unwrapper uvcalc_flag uvcalc_iterations uvcalc_margin uvcalc_weight_factor uvcalc_weight_group""",
}
# For the interface, and for a simulation's particles: the only fields that are data.
_ONLY = {
    "wmWindowManager": "id",
    "bScreen": "id flag redraws_flag",
    "WorkSpace": "id object_mode flags asset_library_ref",
    "ParticleData": "hair",
}
# What is selected, active or folded open, or is set by drawing. A change is listed, but is not an edit.
_SELECTION = {
    "ViewLayer": "basact active_collection",
    "Object": "actcol actdef shapenr",
    "Mesh": "mselect totselect act_face attributes_active_index vertex_group_active_index",
    "bArmature": "act_bone active_collection_name",
    "Curve": "actnu actvert pos selstart selend",
    "Lattice": "actbp",
    "FCurve": "active_keyframe_index color",
    "Material": "paint_active_slot paint_clone_slot",
    "ModifierData": "ui_expand_flag layout_panel_open_flag",
    "bConstraint": "ui_expand_flag",
    "FModifier": "ui_expand_flag",
    "bNode": "panel_states_array",
    "bNodeTree": "active_viewer_key",
    "Text": "curl sell curc selc",
}
# For fields of flags: the bits that Blender works out, and those that say what is selected or active.
_BITS = {
    ("ID", "flag"): (~FAKE_USER, 0),  # Only the fake user is data.
    ("IDProperty", "flag"): (1 << 4 | 1 << 7, 0),
    ("Object", "flag"): (1 | 1 << 10, 0),
    ("Object", "transflag"): (1 << 2 | 1 << 11 | 1 << 13, 0),
    ("Base", "flag"): (~(1 | 1 << 8), 1),
    **{(owner, "texflag"): (1 << 1, 0) for owner in ("Mesh", "Curve", "MetaBall")},
    **{("BezTriple", name): (~1, 1) for name in ("f1", "f2", "f3")},
    ("Mesh", "flag"): (1 << 3 | 1 << 11, 0),
    ("BPoint", "f1"): (~1, 1),
    ("MetaElem", "flag"): (0, 1),
    ("Bone", "flag"): (1 << 3 | 1 << 8 | 1 << 13 | 1 << 16, 0b111),
    ("bPose", "flag"): (0xFF, 0),
    ("bPoseChannel", "flag"): (1 << 10, 0b111 << 13),
    # The next four have a bit for "not from a library", which linking clears.
    ("bConstraint", "flag"): (1 << 2 | 1 << 11, 1 << 4),
    ("ModifierData", "flag"): (1, 1 << 2),
    ("NlaTrack", "flag"): (1 << 16, 0),
    ("BoneCollection", "flags"): (1 << 2, 0),
    ("FCurve", "flag"): (1 << 10, 0b110),
    ("bActionGroup", "flag"): (0, 0b1011),
    ("ChannelDriver", "flag"): (~(1 << 6), 0),
    ("DriverTarget", "flag"): (1 << 4 | 1 << 5, 0),
    ("bNode", "flag"): (1 << 8 | 1 << 16, 1 | 1 << 4 | 1 << 14 | 1 << 19),
    ("bNodeSocket", "flag"): (0b1100 | 1 << 8 | 1 << 14, 1 | 1 << 6),
    ("bNodeLink", "flag"): (0b111, 0),
    ("bGPDspoint", "flag"): (~1, 1),
    ("bGPDstroke", "flag"): (0, 1 << 3),
    ("bGPdata", "flag"): (1 << 8 | 0b1111 << 11 | 1 << 18, 0),
    ("BrushGpencilSettings", "flag"): (1 << 13, 0),  # Undo unpins a material that has been removed.
    ("PointCache", "flag"): (0b1110 | 1 << 8 | 1 << 10 | 1 << 14, 0),
    ("ParticleSystem", "flag"): (1 << 5 | 0b11 << 9 | 0b11 << 14, 1),
    ("RigidBodyOb", "flag"): (1 << 1 | 1 << 2, 0),
}
# Blender 4 pads an array of bytes with whatever follows it in memory. For each field that leads to such arrays: the
# fields beside it, one of which says how many bytes count.
COUNTED_BY = {
    "matbits": ("totcol",),
    "vdata": ("totvert",),
    "edata": ("totedge",),
    "pdata": ("totpoly", "totpoint"),
    "ldata": ("totloop",),
    "point_data": ("point_size",),
    "curve_data": ("curve_size",),
}
# Attributes of meshes and curves whose names start like this.
_SELECTION_ATTRIBUTES = (".select", ".uv_select_", ".vs.", ".es.")
# Structs that are items of an array, in no meaningful order, even when there is only one.
NAMED_LAYERS = ("CustomDataLayer", "Attribute")
# Structs that stand for an object in a view layer or a collection.
MEMBERS = ("Base", "CollectionObject")


def _is_listed(table: dict[str, str], owner: str, name: str) -> bool:
    return name in table.get(owner, "").split()


def is_data(owner: str, name: str) -> bool:
    if owner in _ONLY:
        return _is_listed(_ONLY, owner, name)
    return not (_NEVER_DATA.match(name) or _is_listed(_DERIVED, owner, name))


def is_selection(owner: str, name: str) -> bool:
    return _is_listed(_SELECTION, owner, name)


def is_selection_attribute(name: object) -> bool:
    return isinstance(name, str) and name.startswith(_SELECTION_ATTRIBUTES)


def bits_of(owner: str, name: str) -> tuple[int, int]:
    return _BITS.get((owner, name), (0, 0))
