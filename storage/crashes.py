"""What a Blender leaves behind if it dies: a copy of the scene as it was after its last good step.

The copy is in the process's own folder under `in-use/`, which a normal exit removes.
"""

from pathlib import Path

from .rotation import own_folder

SCENE = "scene"
_KEPT_CRASHES = 10

# A command's Blender keeps its copy here instead, where the command itself looks for it.
supervised_folder: Path | None = None


def working_folder() -> Path:
    return supervised_folder or own_folder()


def last_scene_in(folder: Path) -> Path | None:
    return max(folder.glob(f"{SCENE}-*.blend"), default=None)
