"""Axiom, the assistant in Blender's sidebar.

The worker and the command line import this package too, so nothing here may import bpy at load time.
"""


def register() -> None:
    from .axiom_addon import ui

    ui.register()


def unregister() -> None:
    from .axiom_addon import ui

    ui.unregister()
