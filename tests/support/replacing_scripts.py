"""Scripts that remove a datablock and make another in its place, at the same memory address."""

# Makes datablocks until one has the address of the removed one, since that is the allocator's choice.
REPLACE = """
address = old.as_pointer()
kind.remove(old)
made = [make()]
while made[-1].as_pointer() != address and len(made) < 200:
    made.append(make())
new = made.pop()
for spare in made:
    kind.remove(spare)
"""
SCRIPTS = {
    "material": f"""
mesh, kind = bpy.data.meshes['Cube'], bpy.data.materials
old, make = mesh.materials[0], lambda: kind.new(old_name + 'x')
old_name = old.name
{REPLACE}
mesh.materials[0] = new""",
    "object": f"""
collection, kind = bpy.data.collections[0], bpy.data.objects
old, make = collection.objects[-1], lambda: kind.new(old_name + 'x', None)
old_name = old.name
{REPLACE}
collection.objects.link(new)""",
    "parent": f"""
child, kind = bpy.data.objects['Cube'], bpy.data.objects
old, make = child.parent or kind['Light'], lambda: kind.new(old_name + 'x', None)
old_name = old.name
{REPLACE}
child.parent = new""",
    "world": f"""
scene, kind = bpy.context.scene, bpy.data.worlds
old, make = scene.world, lambda: kind.new(old_name + 'x')
old_name = old.name
{REPLACE}
scene.world = new""",
}
