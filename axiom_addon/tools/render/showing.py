"""Adding a picture to a step's report."""

import shutil
from pathlib import Path

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...inspection.pictures import MAX_PICTURES, new_picture_path, read_as_jpeg


def check_room_for_picture() -> None:
    if len(current_call().report.pictures) >= MAX_PICTURES:
        raise AxiomError(f"One step can take up to {MAX_PICTURES} pictures.")


def keep_picture(job_folder: Path) -> Path:
    """Moves a job's picture.png out of its folder, which is about to be removed."""
    return Path(shutil.move(job_folder / "picture.png", new_picture_path()))


def attach(path: Path) -> Json:
    current_call().report.pictures.append(read_as_jpeg(path))
    current_call().picture_files.append(str(path))
    return {"file": str(path)}
