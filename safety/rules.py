"""The deny-list. The check before a run and the checks during it both read this one table."""

from . import remedies
from .policy import BYPASS_VARIABLE, Policy, Rule

FILES = Rule(
    "files", "reads or writes files", f"For files that the user asked for, {remedies.ASK_FOR_FILES}", remedies.FILES
)
_FILES_WHILE_READ_ONLY = Rule(
    FILES.id, FILES.reason, "A read-only script cannot use files. inspect_blend_file lists what a .blend holds."
)
NETWORK = Rule(
    "network",
    "uses the network",
    "search_assets and download_asset fetch models, textures and HDRIs. Ask the user for anything else.",
    remedies.NETWORK,
)
PROCESSES = Rule(
    "processes",
    "starts a process or a thread",
    "Do the work in the script itself, or with run_batch.",
    remedies.PROCESSES,
)
ENVIRONMENT = Rule(
    "environment",
    "reads or overwrites this computer's set-up",
    "get_scene gives Blender's version and the file.",
    remedies.ENVIRONMENT,
)
PREFERENCES = Rule(
    "preferences",
    "reaches Blender's preferences or interface, which belong to the user",
    "Set the property on the scene's own data (get_api_doc lists it), or tell the user what to change.",
    remedies.PREFERENCES,
)
SESSION = Rule(
    "session",
    "quits Blender, replaces the open file or alters its undo history",
    "Leave that to the user.",
    remedies.SESSION,
)
PERSISTENCE = Rule(
    "persistence",
    "leaves code behind that runs after the script",
    "Change the scene directly. Animate with keyframes or a plain arithmetic driver (see search_api_docs). "
    "If the user wants code that stays, write an add-on with test_addon.",
    remedies.PERSISTENCE,
)
INTERNALS = Rule(
    "internals",
    "reaches the internals of Python or Axiom",
    "Use public names; get_api_doc lists them.",
    remedies.INTERNALS,
)
DYNAMIC_CODE = Rule(
    "dynamic_code", "runs code that cannot be checked", "Pass that code to execute_code itself.", remedies.DYNAMIC_CODE
)
MODULE = Rule(
    "module",
    "is not among the modules that scripts may use",
    "Use bpy, bmesh, mathutils, numpy or plain standard modules such as math, or look for a tool with find_tools.",
    remedies.MODULE,
)
HEAVY = Rule(
    "heavy",
    "would freeze Blender or fill its memory",
    "Use less detail; get_object gives the face count.",
    remedies.HEAVY,
)
BUDGET = Rule(
    "budget",
    "would exceed this scene's budget",
    "Ask for less, or remove something first. Raise it with set_generation_budget only if the artist wants that.",
)
MOUSE = Rule(
    "mouse",
    "works from the mouse, and can crash Blender without it",
    "Set the selection and change the data directly (see search_api_docs).",
    remedies.MOUSE,
)
READ_ONLY = Rule(
    "read_only",
    "changes the scene, and this call is read-only",
    "Use get_scene or get_object to read.",
    remedies.READ_ONLY,
)
BYPASS = Rule(
    "bypass",
    "needs a switch that only the user can set",
    f"It is Allow Privileged Scripts in Axiom's preferences, or {BYPASS_VARIABLE}=1.",
)
NEWER_EDIT = Rule(
    "newer_edit",
    "was edited by the artist meanwhile, so this step was held back",
    "Look at what they changed, and send the step again in a form that keeps it.",
)
NEWER_FILE = Rule(
    "newer_file",
    "would replace a file from a newer Blender, and lose what this one does not know of it",
    "Save under another name, or use the save_file tool, which asks the user.",
)
APPROVAL = Rule("approval", "needs the user's approval, which was not given", "Go on without it, and tell the user.")


def _each(rule: Rule | None, prefix: str, names: str) -> dict[str, Rule | None]:
    return {prefix + name: rule for name in names.split()}


ALLOWED = None

# Operators outside these families are refused: another add-on's operator can do anything.
_SCENE_OPERATORS = """action anim armature boid camera cloth collection constraint curve curves dpaint font geometry
    gpencil graph grease_pencil lattice marker mask material mball mesh nla node object outliner paint particle
    pointcloud pose ptcache rigidbody scene sculpt sculpt_curves sequencer surface texture transform uv view3d world
    image.new image.pack render.render screen.frame_jump screen.frame_offset screen.keyframe_jump"""

# A dotted name gets the rule of its longest prefix in this table, or MODULE if it has none.
# Operators that take a path need no entry: the guard finds those in the running Blender.
NAMES: dict[str, Rule | None] = {
    **_each(ALLOWED, "", "__future__ abc array base64 bisect cmath collections colorsys contextlib copy csv"),
    **_each(ALLOWED, "", "dataclasses datetime decimal difflib enum fractions functools graphlib hashlib heapq"),
    **_each(ALLOWED, "", "itertools json math numbers operator pprint random re secrets statistics string struct"),
    **_each(ALLOWED, "", "textwrap time typing unicodedata zlib numpy bpy bmesh mathutils bl_math idprop tools"),
    **_each(ALLOWED, "", "rna_prop_ui ast.literal_eval io.StringIO io.BytesIO uuid.uuid4 uuid.UUID warnings.warn"),
    **_each(ALLOWED, "", "calendar fnmatch html keyword gc.collect"),
    **_each(ALLOWED, "logging.", "basicConfig getLogger debug info warning error exception critical"),
    **_each(ALLOWED, "logging.", "DEBUG INFO WARNING ERROR CRITICAL Logger StreamHandler NullHandler Formatter"),
    **_each(ALLOWED, "types.", "SimpleNamespace MappingProxyType NoneType"),
    **_each(ALLOWED, "traceback.", "print_exc format_exc print_exception format_exception"),
    **_each(ALLOWED, "sys.", "version version_info platform maxsize float_info stdout stderr getrecursionlimit"),
    **_each(ALLOWED, "os.", "sep linesep name path.join path.basename path.dirname path.split path.splitext"),
    **_each(FILES, "", "open os io pathlib shutil glob tempfile fileinput zipfile tarfile gzip sqlite3 shelve mmap"),
    **_each(FILES, "", "imbuf aud"),
    **_each(NETWORK, "", "socket ssl http urllib urllib3 requests ftplib smtplib xmlrpc webbrowser asyncio"),
    **_each(PROCESSES, "", "subprocess multiprocessing threading _thread concurrent signal pty contextlib.chdir"),
    **_each(PROCESSES, "os.", "system popen fork forkpty kill killpg startfile posix_spawn posix_spawnp chdir"),
    **_each(PROCESSES, "os.", "execl execle execlp execlpe execv execve execvp execvpe"),
    **_each(PROCESSES, "os.", "spawnl spawnle spawnlp spawnlpe spawnv spawnve spawnvp spawnvpe"),
    **_each(ENVIRONMENT, "os.", "environ environb getenv getenvb putenv unsetenv getlogin uname"),
    **_each(ENVIRONMENT, "", "os.path.expandvars os.path.expanduser platform getpass sys.argv sys.executable"),
    **_each(ENVIRONMENT, "", "input time.tzset time.clock_settime time.clock_settime_ns"),
    **_each(SESSION, "", "exit quit sys.exit os._exit os.abort"),
    **_each(PERSISTENCE, "", "atexit copyreg"),
    **_each(DYNAMIC_CODE, "", "eval exec compile breakpoint help importlib runpy code pickle marshal"),
    **_each(DYNAMIC_CODE, "typing.", "get_type_hints ForwardRef evaluate_forward_ref"),
    **_each(INTERNALS, "", "__builtins__ builtins sys types gc inspect ctypes axiom bl_ext"),
    **_each(INTERNALS, "", "string.Formatter functools.update_wrapper enum.global_enum"),
    **_each(FILES, "numpy.", "load loadtxt genfromtxt fromfile fromregex memmap save savetxt savez savez_compressed"),
    **_each(FILES, "numpy.", "lib rec.fromfile ma.mrecords matlib"),
    **_each(ALLOWED, "numpy.", "lib.stride_tricks"),
    **_each(INTERNALS, "numpy.", "core ctypeslib f2py distutils testing test info show_config show_runtime"),
    **_each(ALLOWED, "bpy_extras.", "anim_utils mesh_utils node_shader_utils node_utils object_utils view3d_utils"),
    **_each(FILES, "bpy_extras.", "image_utils io_utils"),
    **_each(ALLOWED, "bpy_extras.", "io_utils.axis_conversion"),
    **_each(ENVIRONMENT, "", "bpy.context.window_manager.clipboard"),
    **_each(PREFERENCES, "", "addon_utils bpy.context.preferences bpy.ops.preferences bpy.ops.extensions"),
    **_each(ENVIRONMENT, "bpy.", "app utils"),
    **_each(ALLOWED, "bpy.app.", "version version_string version_file version_cycle background build_options"),
    **_each(ALLOWED, "bpy.utils.", "units flip_name escape_identifier smpte_from_frame time_from_frame time_to_frame"),
    **_each(PERSISTENCE, "bpy.", "app.timers app.handlers app.driver_namespace app.translations msgbus"),
    **_each(PERSISTENCE, "bpy.utils.", "register_class unregister_class register_classes_factory register_tool"),
    **_each(DYNAMIC_CODE, "bpy.", "utils.execfile utils.load_scripts ops.script ops.console ops.text"),
    **_each(FILES, "bpy.", "path data.libraries.load data.libraries.write data.images.load data.texts.load"),
    **_each(FILES, "bpy.", "data.fonts.load data.sounds.load data.movieclips.load"),
    **_each(ALLOWED, "bpy.path.", "abspath basename clean_name display_name display_name_from_filepath ensure_ext"),
    **_each(PREFERENCES, "bpy.", "ops"),
    **_each(ALLOWED, "bpy.ops.", _SCENE_OPERATORS),
    **_each(SESSION, "bpy.ops.", "ed wm.quit_blender wm.window_close wm.open_mainfile wm.revert_mainfile"),
    **_each(SESSION, "bpy.ops.wm.", "read_homefile read_factory_settings recover_last_session recover_auto_save"),
    **_each(PREFERENCES, "bpy.ops.wm.", "read_userpref read_factory_userpref save_userpref save_homefile"),
    **_each(PROCESSES, "bpy.ops.", "wm.path_open wm.url_open image.external_edit image.project_edit"),
    **_each(PROCESSES, "bpy.ops.", "render.play_rendered_anim"),
    **_each(DYNAMIC_CODE, "bpy.ops.", "anim.update_animated_transform_constraints node.shader_script_update"),
    **_each(FILES, "bpy.ops.", "file fluid image render.opengl dpaint.bake sequencer.rebuild_proxy"),
    **_each(FILES, "bpy.ops.", "collection.export_all collection.exporter_export outliner.lib_operation"),
    **_each(FILES, "bpy.ops.object.", "ocean_bake bake_image geometry_node_bake_single"),
    **_each(FILES, "bpy.ops.object.", "geometry_node_bake_delete_single simulation_nodes_cache_bake"),
    **_each(FILES, "bpy.ops.object.", "simulation_nodes_cache_delete"),
    # Blender's copy and paste go through a file that every open Blender shares.
    **_each(
        FILES, "bpy.ops.", "view3d.copybuffer view3d.pastebuffer material.copy material.paste pose.copy pose.paste"
    ),
    **_each(FILES, "bpy.ops.", "outliner.id_copy outliner.id_paste sequencer.copy sequencer.paste"),
    **_each(FILES, "bpy.ops.", "node.clipboard_copy node.clipboard_paste"),
    **_each(MOUSE, "bpy.ops.view3d.", "select select_box select_circle zoom_border object_mode_pie_or_toggle"),
    **_each(MOUSE, "bpy.ops.", "sculpt.brush_stroke paint.vertex_paint uv.stitch"),
    **_each(INTERNALS, "bpy.ops.", "axiom"),
}

# Members of Blender's types, as "Type.member". Functions that take a path are found in the running Blender.
MEMBERS: dict[str, Rule | None] = {
    **_each(PREFERENCES, "Context.", "preferences path_resolve"),
    **_each(PREFERENCES, "WindowManager.", "keyconfigs operators operator_properties_last path_resolve"),
    **_each(ENVIRONMENT, "WindowManager.", "clipboard"),
    **_each(PERSISTENCE, "WindowManager.", "event_timer_add modal_handler_add fileselect_add draw_cursor_add"),
    **_each(PERSISTENCE, "WindowManager.", "popup_menu popup_menu_pie popover invoke_popup invoke_props_dialog"),
    **_each(PREFERENCES, "Window.", "event_simulate"),
    **_each(FILES, "", "Image.save Image.save_render Image.unpack Sound.unpack VectorFont.unpack Library.reload"),
    **_each(FILES, "", "BlendDataLibraries.load BlendDataLibraries.write"),
    # temp_data corrupts memory in Blender 4. It is not under FILES, because the user's approval can lift that rule.
    **_each(INTERNALS, "", "BlendData.temp_data"),
    **_each(DYNAMIC_CODE, "", "Text.as_module"),
}

# Settings that a script may read but not set. Paths are found in the running Blender.
SETTINGS: dict[str, Rule | None] = {
    **_each(PERSISTENCE, "", "Text.use_module FreestyleModuleSettings.script Driver.use_self"),
    **_each(FILES, "", "PointCache.use_disk_cache PointCache.use_external"),
    # The output path does nothing until the user renders, and ordinary scripts set it.
    **_each(ALLOWED, "", "RenderSettings.filepath"),
}

# Attributes that are refused on anything but the script's own objects.
ATTRIBUTES: dict[str, Rule | None] = {
    **_each(INTERNALS, "", "gi_frame gi_code cr_frame cr_code ag_frame ag_code tb_frame f_back f_globals f_locals"),
    **_each(INTERNALS, "", "f_builtins ctypes cffi bl_rna_get_subclass_py"),
    **_each(FILES, "", "tofile save_render"),
    **_each(DYNAMIC_CODE, "", "as_module"),
    **_each(PERSISTENCE, "", "draw_handler_add draw_handler_remove"),
}

_HARMLESS_SPECIAL_WORDS = """name qualname doc module class version init post_init len iter next contains getitem
    setitem call repr str eq lt hash add sub mul matmul truediv neg enter exit members slots"""
_HARMLESS_UNDERSCORED = {
    *(f"__{word}__" for word in _HARMLESS_SPECIAL_WORDS.split()),
    *("_asdict", "_replace", "_fields", "_make"),
}

# Names with an allowed name somewhere beneath them: `import os` is harmless until something is taken from it.
_PARENTS_OF_ALLOWED = {
    name.rsplit(".", depth)[0]
    for name, rule in NAMES.items()
    if rule is ALLOWED
    for depth in range(1, name.count(".") + 1)
}


def rule_for_name(dotted: str) -> Rule | None:
    """Returns the rule that forbids a builtin, a module or a module's member such as "os.remove", or None."""
    if dotted in _PARENTS_OF_ALLOWED:
        return None
    while dotted and dotted not in NAMES:
        dotted = dotted.rpartition(".")[0]
    return NAMES.get(dotted, MODULE)


def under(policy: Policy, rule: Rule) -> Rule:
    """Returns the rule as it holds under this policy. No approval lets a read-only script use files."""
    return _FILES_WHILE_READ_ONLY if rule is FILES and policy is Policy.READ_ONLY else rule


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def rule_for_attribute(name: str, *, on_own_object: bool) -> Rule | None:
    """Returns the rule that forbids an attribute by its name alone. A script's own objects may have private names."""
    if name in _HARMLESS_UNDERSCORED:
        return None
    if on_own_object:
        return INTERNALS if is_special(name) and name not in ("__dict__", "__annotations__") else None
    return INTERNALS if name.startswith("_") else ATTRIBUTES.get(name)
