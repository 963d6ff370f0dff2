"""The custom property that makes a scene a project's. Undo and saving carry it along with the scene."""

from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...storage.project import FORMAT_VERSION, Project

_PROPERTY = "axiom_project"
# How far up from a .blend its project may be: checkpoints are one folder down.
_LEVELS_SEARCHED = 2


@dataclass(frozen=True)
class Mark:
    id: str
    # The project's folder when the scene was marked.
    folder: str
    stages: int
    key: str

    @classmethod
    def of_scene(cls, scene: Any = None) -> "Mark | None":
        owner: Any = scene or bpy.context.scene
        stored = owner.get(_PROPERTY)
        values = {entry.name: stored.get(entry.name) for entry in fields(cls)} if hasattr(stored, "get") else {}
        is_whole = all(isinstance(values.get(entry.name), entry.type) for entry in fields(cls))  # type: ignore[arg-type]
        return cls(**values) if is_whole else None

    def fits(self, project: Project) -> bool:
        """Whether the scene's stages are the first ones of the project's plan."""
        return self.id == project.id and bool(self.key) and self.key == project.key_after(self.stages)

    def put_on_scene(self) -> None:
        scene: Any = bpy.context.scene
        scene[_PROPERTY] = {"version": FORMAT_VERSION, **vars(self)}

    def find_project(self) -> Project | None:
        """Looks around the open .blend file first, since a project that was copied or moved took that file along."""
        nearby = Path(bpy.data.filepath).parents[:_LEVELS_SEARCHED] if bpy.data.filepath else ()
        for folder in (*nearby, Path(self.folder)):
            with suppress(AxiomError, OSError, ValueError):
                if (project := Project.read(folder.resolve())).id == self.id:
                    return project
        return None
