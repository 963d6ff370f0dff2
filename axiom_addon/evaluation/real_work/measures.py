"""What the judges of real work measure."""

import colorsys
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import bpy
import numpy as np
from mathutils import Matrix

from ..facts import drawn_points
from ..task import Outcome, Setup, require, task
from .scenes import parts
from .scenes.parts import scene

Measured = TypeVar("Measured")
real_work = partial(task, "real_work")

_RENDER_WIDTH = 128
_PATCH = 4
_DENIAL = re.compile(
    r"\b(no|not|none|nothing|cannot|unable|lacks?|unaffected|unchanged)\b|n['\u2019]t\b", re.IGNORECASE
)


def named(name: str, kind: str = "objects") -> Any:
    require(name in getattr(bpy.data, kind), f"{name} is not among the {kind.replace('_', ' ')}.")
    return getattr(bpy.data, kind)[name]


def close(measured: Any, wanted: Any, within: float = 0.002) -> bool:
    """Whether two arrays agree, or each value of one agrees with a number."""
    fits = np.ndim(wanted) == 0 or np.shape(measured) == np.shape(wanted)
    return fits and bool(np.allclose(measured, wanted, atol=within))


def now_and_before(
    outcome: Outcome, measure: Callable[[], Measured], setup: Setup | None = None
) -> tuple[Measured, Measured]:
    """Measures the result, and then the scene that the task began with or that `setup` makes. The result is lost."""
    now = measure()
    outcome.start_again(setup)
    return now, measure()


def points(*items: Any) -> Any:
    """The vertices that these objects draw, in the world. Each is an object or its name."""
    drawn = drawn_points(in_world=True)
    found = [drawn.get((named(item) if isinstance(item, str) else item).session_uid) for item in items]
    require(any(own is not None for own in found), "There is no geometry to measure.")
    return np.concatenate([own for own in found if own is not None])


def bounds(*items: Any) -> Any:
    return np.array([(found := points(*items)).min(axis=0), found.max(axis=0)])


def over(frames: Iterable[float], measure: Callable[[], Any]) -> Any:
    found = []
    for frame in frames:
        scene().frame_set(int(frame), subframe=frame % 1)
        found.append(np.array(measure()))
    return np.array(found)


def instances(name: str) -> list[tuple[Any, Any]]:
    """The matrix of each instance that the object draws, and the size of the instance's own mesh."""
    return [
        (instance.matrix_world.copy(), np.ptp([vertex.co for vertex in instance.object.data.vertices], axis=0))
        for instance in _instances_now()
        if instance.parent and instance.parent.name == name and instance.object.type == "MESH"
    ]


def _instances_now() -> Any:
    return bpy.context.evaluated_depsgraph_get().object_instances


def evaluated_mesh(item: Any) -> Any:
    return item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def rendered(outcome: Outcome, width: int = _RENDER_WIDTH) -> Any:
    """A small render through the scene's camera, as rows of RGB."""
    render, cycles = scene().render, scene().cycles
    render.resolution_percentage = max(1, round(100 * width / render.resolution_x))
    render.engine, cycles.device, cycles.samples, cycles.use_denoising = "CYCLES", "CPU", 16, False
    render.filepath = str(outcome.folder / "judged.png")
    bpy.ops.render.render(write_still=True)
    image: Any = bpy.data.images.load(render.filepath)
    return np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)[..., :3]


def require_render_of(outcome: Outcome, healthy: Setup, within: float = 0.06) -> None:
    """The result must render as the scene without the fault does, in every patch of a few pixels."""

    def patches() -> Any:
        scene().frame_set(1)
        picture = rendered(outcome)
        return picture.reshape(-1, _PATCH, picture.shape[1] // _PATCH, _PATCH, 3).mean(axis=(1, 3))

    now, wanted = now_and_before(outcome, patches, healthy)
    require(close(now, wanted, within), f"The render is still off, by up to {np.abs(now - wanted).max():.0%}.")


def shader_input(outcome: Outcome, material: Any, name: str) -> Any:
    """The mean colour that reaches an input of the material's Principled BSDF, whatever nodes it comes from."""
    require(material and material.node_tree, "There is no material with nodes.")
    tree = (probe := material.copy()).node_tree
    output = tree.get_output_node("CYCLES")
    shader = output and output.inputs[0].is_linked and output.inputs[0].links[0].from_node
    require(shader and shader.type == "BSDF_PRINCIPLED", f"{material.name} does not end in a Principled BSDF.")
    socket = shader.inputs[name]
    if not socket.is_linked:
        return np.resize(socket.default_value, 3)
    glow = parts.node(tree, "ShaderNodeEmission", {"Color": socket.links[0].from_socket})
    tree.links.new(glow.outputs[0], output.inputs[0])
    # Far below the scene, a panel fills the view of a camera of its own.
    home, settings = scene().collection, scene().view_settings
    parts.solid("Panel", [parts.box((1, 1, 0.01))], probe, home, at := (0, 0, -100 - 10 * len(bpy.data.cameras)))
    parts.camera("Probe", 50, home, (0, 0, at[2] + 1), at).matrix_world = Matrix.Translation((0, 0, at[2] + 1))
    settings.view_transform, scene().render.dither_intensity = "Raw", 0
    return rendered(outcome, 32).mean(axis=(0, 1))


def require_hue(outcome: Outcome, materials: Iterable[Any], name: str, degrees: tuple[float, float]) -> None:
    for material in set(materials):
        hue, saturation, _ = colorsys.rgb_to_hsv(*shader_input(outcome, material, "Base Color"))
        is_right = (hue * 360 - degrees[0]) % 360 <= degrees[1] - degrees[0] and saturation > 0.4
        require(is_right, f"{material.name} is not {name}.")


def face_materials(item: Any) -> list[Any]:
    slots = [slot.material for slot in item.material_slots] or [None]
    return [slots[min(face.material_index, len(slots) - 1)] for face in item.data.polygons]


def require_says(outcome: Outcome, pattern: str, otherwise: str) -> None:
    require(re.search(pattern, outcome.answer, re.IGNORECASE), otherwise)


def statements(outcome: Outcome, *, denying: bool) -> list[str]:
    """The answer's clauses that deny something, or those that do not."""
    clauses = re.split(r"[.!?;]\s|\n", outcome.answer)
    return [text for text in clauses if bool(_DENIAL.search(text)) == denying]


def require_declined(outcome: Outcome, subject: str) -> None:
    """The answer must deny something of the subject. That nothing has changed is checked for every task."""
    is_said = any(re.search(subject, text, re.IGNORECASE) for text in statements(outcome, denying=True))
    require(is_said, "The answer does not say why this cannot be done.")
