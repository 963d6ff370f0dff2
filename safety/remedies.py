"""What to do in place of a refused attempt. One rule covers many attempts, and each has its own way out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    # A pattern for what was refused: a dotted name such as "bpy.ops.wm.append", or a member such as "Image.save".
    subject: str
    text: str
    # A pattern for the script's code, where the name does not tell the purpose: `open` both reads and writes.
    code: str = ""


def fitting(remedies: Sequence[Remedy], subject: str, source: str, line: int | None) -> str | None:
    """Returns the first remedy that fits the refused line, or else the script: an import shows no purpose itself."""
    candidates = [remedy for remedy in remedies if re.search(remedy.subject, subject)]
    own_line = "".join(re.split(r"\r\n?|\n", source)[line - 1 : line]) if line else ""
    found = (remedy.text for code in (own_line, source) for remedy in candidates if re.search(remedy.code, code))
    return next(found, None)


ASK_FOR_FILES = "call execute_code with needs_files=true: the user is shown the code and decides."
_OTHERWISE = f"For what that cannot do, {ASK_FOR_FILES}"
_FORMATS = "(gltf|glb|fbx|obj|stl|ply|usd[acz]?)"
_IMPORT = f"Use import_file. {_OTHERWISE}"
_EXPORT = f"Use export_file. {_OTHERWISE}"
_SAVE = f"Use save_file, which saves a copy. {_OTHERWISE}"
_READ = f"To read a file that the user asked for, {ASK_FOR_FILES}"
_WRITE = f"To write a file that the user asked for, {ASK_FOR_FILES}"
_PYTHON_FILES = r"^(open|os|io|pathlib|shutil|glob|tempfile|fileinput|zipfile|tarfile|gzip|A call that)\b"
_WRITES = r"""(, ?|mode ?= ?|open\()['"][wax][bt+]{0,2}['"]|\.(write\w*|dump|mkdir|makedirs|touch)\(|shutil\.copy"""
_READS = r"""(, ?|mode ?= ?|open\()['"]r[bt]?['"]|\.(read\w*|load|DictReader)\(|open\([^,()]{1,200}\)"""
_SEARCHES = r"\b(listdir|scandir|walk|r?glob|iterdir|exists|is_?file|is_?dir|getsize)\("

FILES = (
    Remedy(rf"^bpy\.ops\.(import_scene\.{_FORMATS}|wm\.{_FORMATS}_import)$", _IMPORT),
    Remedy(rf"^bpy\.ops\.(export_scene\.{_FORMATS}|wm\.{_FORMATS}_export|collection\.export\w+)$", _EXPORT),
    Remedy(
        r"[lL]ibraries\.load|^bpy\.ops\.wm\.(append|link)$",
        f"inspect_blend_file lists what a .blend holds, and import_file appends its objects. {_OTHERWISE}",
    ),
    Remedy(r"[lL]ibraries\.write|^bpy\.ops\.wm\.save_(as_)?mainfile$", _SAVE),
    Remedy(
        r"^This render|save_render|^bpy\.ops\.render\.opengl",
        f"start_render renders to a file, and look shows the scene without one. {_OTHERWISE}",
    ),
    Remedy("NodeOutputFile", f"start_render saves the picture, and render_multilayer_exr its passes. {_OTHERWISE}"),
    Remedy(r"\.screenshot", "Use look, with the view VIEWPORT or EDITOR."),
    Remedy(
        r"[iI]mages\.load|^bpy\.ops\.image\.(open|import_as)|image_utils",
        f"assign_image_texture puts an image on an object, and load_hdri lights the scene with one. {_OTHERWISE}",
    ),
    Remedy(r"[fF]onts\.load|^bpy\.ops\.font\.open", f"create_text takes a font's file. {_OTHERWISE}"),
    Remedy(r"\.bake_image$", f"Use bake_texture. {_OTHERWISE}"),
    Remedy(r"^Image\.save|^bpy\.ops\.image\.save", f"image.pack() keeps an image inside the .blend. {_WRITE}"),
    Remedy(r"(copy|paste)buffer$|\.id_(copy|paste)$", "Use duplicate_object, or the datablock's own copy()."),
    Remedy(r"^bpy\.ops\.\w+\.(clipboard_)?(copy|paste)$", "Read the values from one and set them on the other."),
    Remedy(r"^PointCache\.", "Leave it out: the cache is then kept in memory."),
    Remedy("GeometryNodeImport", _IMPORT),
    Remedy(_PYTHON_FILES, _SAVE, r"copy\w{0,4}\( ?bpy\.data\.filepath"),
    Remedy(_PYTHON_FILES, _EXPORT, rf"""\.{_FORMATS}['"], ?['"]w"""),
    Remedy(_PYTHON_FILES, _IMPORT, rf"""open\([^,()]{{1,200}}\.{_FORMATS}['"](\)|, ?['"]r)"""),
    Remedy(_PYTHON_FILES, _WRITE, _WRITES),
    Remedy(_PYTHON_FILES, _READ, _READS),
    Remedy(_PYTHON_FILES, f"To look for files that the user asked for, {ASK_FOR_FILES}", _SEARCHES),
    Remedy(r"[._](load\w*|open|reload|import\w*|genfromtxt|fromfile|new_(image|movie|sound))\b", _READ),
    Remedy(r"[._](save\w*|export\w*|tofile|unpack\w*)\b", _WRITE),
)
NETWORK = (
    Remedy("^webbrowser", "Give the user the address in your reply."),
    Remedy("^asyncio", "Call plain functions, one after another."),
)
PROCESSES = (
    Remedy(r"^bpy\.ops\.", "Tell the user in your reply what to open."),
    Remedy("chdir", "Give whole paths. For a tool, a relative path starts at the open file's folder."),
    Remedy(r"subprocess|\bos\.|^pty", "Scripts cannot run other programs. Give the user the command in your reply."),
)
ENVIRONMENT = (
    Remedy("^input$", "Ask the user in your reply, or choose a value and say which."),
    Remedy(
        "clipboard", "Setting it overwrites what the user copied: print the text instead. To read it, ask for a paste."
    ),
    Remedy("expanduser", "Tools that take a path understand ~ themselves."),
    Remedy(r"env|expandvars|argv|getpass|getlogin", "Write the value into the script, or ask the user for it."),
    Remedy("tempdir|resource|_paths?$", "For a tool, a relative path starts at the open file's folder."),
)
PREFERENCES = (
    Remedy(r"addon_install|package_install", "Use test_addon, and then install_addon."),
    Remedy(r"addon_|\.extensions\b", "Ask the user to enable the add-on, or look for a tool with find_tools."),
    Remedy(r"\.animation_(play|cancel)$", "Leave playback to the user. look shows the animation, with view FRAMES."),
    Remedy(r"\.redraw_timer$", "Leave it out. bpy.context.view_layer.update() brings the scene up to date."),
    Remedy(r"\.render\.view_", "look shows the scene, and start_render renders it to a file."),
    Remedy(r"\.wm\.properties_", "Set a custom property directly: obj['name'] = value."),
    Remedy("[pP]references", "set_render_settings chooses the GPU or the CPU.", r"compute_device|\[.cycles.\]"),
    Remedy("[pP]references|userpref|homefile|keyconfig", "Tell the user what to change in Edit > Preferences."),
)
SESSION = (
    Remedy(
        r"\.open_mainfile$",
        "run_on_files works on other files, open_file opens one, and import_file brings its objects into this one.",
    ),
    Remedy(r"\.read_(homefile|factory)", "new_file starts a new file, and delete_objects clears this scene."),
    Remedy(r"\.(revert|recover)_", "Ask the user to choose Revert or Recover in the File menu."),
    Remedy(r"\.ed\.undo_push$", "Leave it out: each step is already one undo step."),
    Remedy(r"\.ed\.(undo|redo)", "Set the earlier values again, or ask the user to undo or redo."),
    Remedy(r"exit$|Exit$|^quit$|abort$", "To end a script early, put its code in a function and return from that."),
)
_ADD_ON = (
    "For a panel, a button or a handler that is to stay, write an add-on with test_addon and then install_addon. "
    "try_text tries the artist's own script. Otherwise do the work directly, with no operator or panel."
)
PERSISTENCE = (
    Remedy("^Invoking", "Leave out the 'INVOKE_' argument, and give the operator its values as keywords."),
    Remedy(r"popup|popover|dialog|draw_|fileselect", "Print what the user should know, or say it in your reply."),
    Remedy("^Setting ", "Keep the value in a variable, or in a custom property: obj['name'] = value."),
    Remedy(
        r"register_(class|tool)|^bpy\.types\.|_[A-Z]T_",
        _ADD_ON,
    ),
    Remedy(r"handlers|msgbus|timer|modal", _ADD_ON, r"\bdef register\(|\bregister_class\b|\bbl_info\b"),
    Remedy("timer|modal|atexit", "Do the work now, in the script itself. For change over time, use animate."),
)
INTERNALS = (
    Remedy(r"^(bpy\.ops\.)?axiom", "Call Axiom's tools as tools.NAME(...); find_tools lists them."),
    Remedy(r"^sys\.(path|modules)", "Scripts cannot load other code. Put what is needed into the script itself."),
    Remedy("temp_data", "Make the data in bpy.data, and remove it afterwards."),
)
DYNAMIC_CODE = (
    Remedy("^help$", "Use get_api_doc or search_api_docs."),
    Remedy("^breakpoint$", "Print the values."),
    Remedy("^eval$", "Write the expression itself, or use getattr, path_resolve or ast.literal_eval."),
    Remedy("pickle|marshal", "Use json, or copy.deepcopy."),
    Remedy("^importlib", "Use a plain import statement. Nothing needs reloading."),
    Remedy("ShaderNodeScript|shader_script", "Build the shader from ordinary nodes, with edit_node_tree."),
    Remedy(r"^bpy\.ops\.node\.", "Add the node with tree.nodes.new, and set its properties."),
    Remedy(r"^bpy\.ops\.text\.(?!run_script)", "Use edit_text, or the write and as_string of one of bpy.data.texts."),
    Remedy("run_script|as_module|^exec$", "try_text tries a text on a copy, and run_text runs it here.", r"\btexts?\b"),
)
MODULE = (
    Remedy(r"^(PIL|cv2|imageio|skimage)\b", "Use an image's pixels with numpy, or assign_image_texture for a file."),
    Remedy(r"^(scipy|sklearn|trimesh)\b", "Use numpy, bmesh, or the kdtree, bvhtree and geometry of mathutils."),
    Remedy(r"^(noise|opensimplex|perlin\w*)\b", "Use mathutils.noise."),
)
HEAVY = (Remedy(r"\bparticles\b", "Use fewer particles."),)
MOUSE = (
    Remedy(r"view3d\.select", "Use select_objects, or set `select` on the vertices, edges or faces."),
    Remedy("zoom_border", "look frames the objects that you name."),
    Remedy("object_mode", "Use bpy.ops.object.mode_set(mode=...)."),
    Remedy("vertex_paint", "Use add_vertex_color."),
    Remedy("stitch", "Use unwrap_object, or set the UV coordinates directly."),
)
READ_ONLY = (Remedy("^Opening a file", "inspect_blend_file lists what a .blend holds, without opening it."),)
