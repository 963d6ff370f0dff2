"""A model whose first script fails and whose second makes a red ball, with the checks that go with it."""

from .commands import axiom, red_share
from .model_server import Reply, calling

BALL = """\
bpy.ops.mesh.primitive_uv_sphere_add(radius=1.9)
material = bpy.data.materials.new("Red")
material.use_nodes = True
material.node_tree.nodes["Principled BSDF"].inputs[%r].default_value = (1, 0, 0, 1)
bpy.context.object.data.materials.append(material)
bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = 160, 90
"""


def check_repair_to_red_ball(server, folder, *flags, **options):
    server.script = [*(calling("execute_code", code=BALL % name) for name in ("Colour", "Base Color")), Reply("Done.")]
    outputs = ["--save", folder / "ball.blend", "--render", folder / "ball.png"]

    done = axiom("chat", "a red ball", *server.flags(), *outputs, *flags, cwd=folder, **options)

    assert done.returncode == 0, done.stderr
    failure = server.requests[1]["messages"][-1]["content"]
    assert "line 4" in failure
    assert "inputs['Colour'].default_value" in failure
    assert "KeyError" in failure
    assert server.last_report()["changes"]["added"] == ["Sphere", "Material: Red"]  # No .001: the first left nothing.
    assert red_share(folder / "ball.png") > 0.05
    assert (folder / "ball.blend").stat().st_size
    return done
