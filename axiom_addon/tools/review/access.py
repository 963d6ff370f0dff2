"""Where a scene's reviews are kept, and showing a picture to the model."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import bpy

from ....assets.packages import sha256_of
from ....core.errors import AxiomError
from ....core.home import home
from ....core.report import Json
from ....core.services import Services
from ....storage.project import Project
from ....storage.records import file_in
from ....storage.reviews import REVIEW_FILE, Reviews
from ...execution.call import current_call
from ...execution.phases import Waiting
from ...inspection.pictures import MAX_PICTURES
from ...worker_link.connection import worker
from ..projects.access import holding_lock, keep_for_rollback, project_folder, scene_project_folder

ReviewDir = Annotated[str | None, "default: the scene's project, if it has one; none is needed"]
NOTHING_SEEN = "This model cannot see pictures, so nothing was looked at. Tell the artist that, and claim no likeness."
_THIS_BLENDER = uuid.uuid4().hex


def review_folder(project_dir: str | None) -> Path:
    """The project's folder. With no project, a folder is named after the .blend file, or the scene if unsaved."""
    if project_dir is not None:
        return Project.read(project_folder(project_dir)).folder
    scene: Any = bpy.context.scene
    identity = bpy.data.filepath or f"{_THIS_BLENDER} {scene.session_uid}"
    name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
    return scene_project_folder() or (home() / "output/reviews" / name).resolve()


@contextmanager
def editing_reviews(folder: Path) -> Iterator[Reviews]:
    """Yields the folder's reviews under its lock, and saves them afterwards."""
    with holding_lock(folder):
        yield (reviews := Reviews.read(folder))
        keep_for_rollback(folder, REVIEW_FILE)
        reviews.write()


def verified_file(folder: Path, image: Json) -> Path:
    """The file of a registered picture. Raises AxiomError if it is missing or has changed."""
    path = file_in(folder, image["file"])
    if not path.is_file():
        raise AxiomError(f"The picture {image['id']} is missing: {path}.")
    if sha256_of(path) != image["sha256"]:
        raise AxiomError(f"The picture {image['id']} has been changed since it was registered, so it was not used.")
    return path


def attach_picture(path: Path) -> Waiting[Json]:
    """Checks a picture, attaches it to the report for a model that can see, and returns its size."""
    call = current_call()
    picture = yield worker.ask_later(Services.encode_picture, path=str(path))
    encoded = picture.pop("jpeg")
    if call.request.can_see:
        if len(call.report.pictures) >= MAX_PICTURES:
            raise AxiomError(f"One step can show up to {MAX_PICTURES} pictures.")
        call.report.pictures.append(encoded)
        call.picture_files.append(str(path))
    return dict(picture)
