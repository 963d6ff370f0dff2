"""Rigid bodies and gravity."""

from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...execution.schema import Between
from ...inspection.animation import animated_paths
from ...inspection.meshes import positions
from ...inspection.space import metres_per_unit, rounded, world_matrix
from ..common.arguments import Vector3, objects_to_change, to_change
from ..common.editing import in_units, own_data, world_points

MOVING = ("location", "rotation", "scale", "delta_")
_EARTH = (0, 0, -9.81)
# The collision margin as a fraction of a body's size. Blender's default of 4 cm leaves small objects hovering.
_MARGIN_SHARE = 0.002
_MAX_MARGIN_METRES = 0.002
_OFF_CENTRE_SHARE = 0.02
_MAX_LISTED = 5
Shape = Literal["CONVEX_HULL", "MESH", "BOX", "SPHERE", "CYLINDER", "CAPSULE", "CONE"]


@tool("changes")
def add_rigid_body(
    object_names: Annotated[list[str] | None, "default: the selection"] = None,
    type: Annotated[Literal["ACTIVE", "PASSIVE"], "ACTIVE falls; PASSIVE is a floor or an obstacle"] = "ACTIVE",
    mass: Annotated[float | None, "kilograms, default 1", Between(0.001, 1e6)] = None,
    shape: Annotated[Shape | None, "default: CONVEX_HULL if active, and MESH, which can be hollow, if passive"] = None,
    friction: Annotated[float | None, Between(0, 10)] = None,
    bounciness: Annotated[float | None, Between(0, 1)] = None,
) -> Json:
    """Give meshes rigid body physics, so that they fall, tumble, collide and stack when the animation plays from its
    first frame. Make the floor PASSIVE in another call, or they fall through it. Calling it again changes a body."""
    items = objects_to_change(object_names, "MESH")
    scene = to_change(bpy.context.scene)
    if mass is not None and type == "PASSIVE":
        note("A passive body does not move, so its mass has no effect.")
    collection = _rigid_body_collection(scene)
    members = set(collection.objects)
    for item in items:
        if not item.data.polygons and not item.modifiers:
            raise AxiomError(f"{item.name!r} has no faces to collide with.")
        if not np.linalg.det(np.array(world_matrix(item))):
            raise AxiomError(f"{item.name!r} has a scale of 0, so it cannot collide.")
        is_new = not item.rigid_body or item.rigid_body.type != type
        if item not in members:
            collection.objects.link(item)  # Linking gives the object a rigid body without an operator.
        body = item.rigid_body
        if is_new:
            # Blender multiplies the friction and bounciness of colliding bodies, so with 1 on a floor, the falling
            # body's own values apply.
            body.type, body.collision_shape = type, "CONVEX_HULL" if type == "ACTIVE" else "MESH"
            body.friction, body.restitution = (0.5, 0) if type == "ACTIVE" else (1, 1)
            body.kinematic = False
        given = {"mass": mass, "collision_shape": shape, "friction": friction, "restitution": bounciness}
        for name, value in given.items():
            if value is not None:
                setattr(body, name, value)
        _fit_collider(item)
        if _is_moved_by_keys(item):
            follow_keyframes(item)
    _reset_simulation(scene)
    return {"bodies": [_describe(item) for item in items[:_MAX_LISTED]], "count": len(items)}


def _describe(item: Any) -> Json:
    body = item.rigid_body
    numbers = rounded((body.mass, body.friction, body.restitution))
    measured = dict(zip(("mass", "friction", "bounciness"), numbers, strict=True))
    return {"name": item.name, "type": body.type, "shape": body.collision_shape, **measured}


def _rigid_body_collection(scene: Any) -> Any:
    """Returns the scene's rigid body collection, first creating the rigid body world if there is none."""
    if not scene.rigidbody_world:
        bpy.ops.rigidbody.world_add()
        simulate_whole_range(scene)
        if metres_per_unit() != 1 and np.allclose(scene.gravity, _EARTH):
            scene.gravity = in_units(_EARTH)
            note("Gravity was set to 9.81 m/s² for this scene's unit scale.")
    world = scene.rigidbody_world
    if not world.collection:
        world.collection = bpy.data.collections.new("RigidBodyWorld")
    if not world.enabled:
        note("The scene's Rigid Body World is switched off, so nothing falls until rigidbody_world.enabled is set.")
    return to_change(world.collection)


def _fit_collider(item: Any) -> None:
    """Sets the collision margin, and applies the scale and centres the origin where collisions need that.

    Blender centres the mass and the primitive collision shapes on the origin, and gets mirrored and stretched shapes
    wrong.
    """
    body, points = item.rigid_body, positions(item.data)
    size = np.ptp(world_points(item), axis=0).max()
    body.use_margin, body.collision_margin = True, min(_MARGIN_SHARE * size, in_units(_MAX_MARGIN_METRES))
    body.mesh_source = "FINAL" if item.modifiers else "DEFORM"
    is_simple = body.collision_shape not in ("CONVEX_HULL", "MESH")
    middle = (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else np.zeros(3)
    tolerance = _OFF_CENTRE_SHARE * np.ptp(points, axis=0).max() if len(points) else 0
    is_off_centre = (is_simple or body.type == "ACTIVE") and np.abs(middle).max() > tolerance
    is_scaled = not np.allclose(item.scale, 1)
    if not (is_off_centre or (is_scaled and (body.type == "ACTIVE" or is_simple or min(item.scale) < 0))):
        return
    if item.modifiers or _is_moved_by_keys(item):
        if is_off_centre or min(item.scale) < 0:
            note(f"{item.name} is mirrored or its origin is off its middle, so it may collide or balance oddly.")
        return
    if is_off_centre or min(item.scale) < 0 or (is_simple and np.ptp(item.scale) > 1e-5):
        _apply_scale_and_origin(item, Vector(middle.tolist()) if is_off_centre else Vector())


def _apply_scale_and_origin(item: Any, origin: Any) -> None:
    """Applies the scale and moves the origin, with no visible change to the object or its children."""
    before = item.matrix_basis.copy()
    change = Matrix.Diagonal((*item.scale, 1)) @ Matrix.Translation(-origin)
    mesh = own_data(item)
    mesh.transform(change, shape_keys=True)
    if change.is_negative:
        mesh.flip_normals()
    item.location += before.to_3x3() @ origin
    item.scale = (1, 1, 1)
    for child in item.children:
        to_change(child).matrix_parent_inverse = change @ child.matrix_parent_inverse
    note(f"{item.name} had its scale applied and its origin centred, which its collisions depend on.")


def _is_moved_by_keys(item: Any) -> bool:
    is_keyed = any(path.startswith(MOVING) for path in animated_paths(item))
    return is_keyed or bool(item.parent and _is_moved_by_keys(item.parent))


def follow_keyframes(item: Any) -> None:
    """Marks a passive body as animated, or warns of an active one: physics ignores keyframes without that mark."""
    body = item.rigid_body
    if not body or body.kinematic or "rigid_body.kinematic" in animated_paths(item):
        return
    if body.type == "PASSIVE":
        body.kinematic = True
    else:
        note(f"Physics overrides the keyframes of {item.name}, except while rigid_body.kinematic is on.")


def simulate_whole_range(scene: Any) -> None:
    """Matches the simulation's own frame range to the scene's, since bodies freeze at the end of that range."""
    if scene.rigidbody_world:
        cache = scene.rigidbody_world.point_cache
        cache.frame_start, cache.frame_end = scene.frame_start, scene.frame_end


def _reset_simulation(scene: Any) -> None:
    if not (world := scene.rigidbody_world):
        return
    world.time_scale = world.time_scale  # Setting any property of the rigid body world clears the simulated frames.
    if world.point_cache.is_baked:
        note("The simulation is baked, so this shows only once the bake is deleted.")
    elif scene.frame_current > world.point_cache.frame_start:
        note(f"The simulation starts at frame {world.point_cache.frame_start}, so play from there.")


@tool("changes", cost=free)
def set_gravity(
    gravity: Annotated[float | Vector3, "m/s²: a strength downwards, such as 1.62 for the Moon, or a vector"] = 9.81,
) -> Json:
    """Set the scene's gravity for rigid bodies, cloth and particles: 9.81 is the Earth's, and 0 makes things float,
    weightless. To pull sideways or upwards, give a vector."""
    scene = to_change(bpy.context.scene)
    if not isinstance(gravity, tuple):
        if gravity < 0:
            note("A single number always pulls down. To pull up, give a vector such as [0, 0, 9.81].")
        gravity = (0, 0, -abs(gravity))
    scene.gravity, scene.use_gravity = in_units(gravity), True
    _reset_simulation(scene)
    return {"gravity": rounded(scene.gravity, metres_per_unit())}
