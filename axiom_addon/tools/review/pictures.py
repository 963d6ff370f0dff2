"""Tools that register reference pictures, and that show and measure pictures."""

import base64
import tempfile
from pathlib import Path
from typing import Annotated

from ....assets.packages import sha256_of
from ....core.errors import AxiomError
from ....core.home import write_atomically
from ....core.report import Json
from ....core.services import Services
from ....storage.records import file_in, writing_to
from ....storage.reviews import Reviews
from ...execution.call import current_call
from ...execution.phases import Waiting
from ...execution.registry import note, tool
from ...worker_link.connection import worker
from ..common.arguments import unknown_name_error
from ..common.paths import PathArgument, file_to_read
from ..projects.access import keep_for_rollback
from ..projects.steps import checked_name
from .access import NOTHING_SEEN, ReviewDir, attach_picture, editing_reviews, review_folder, verified_file

MAX_REFERENCES = 100
_ANY_SIZE = 2**40  # The worker checks a picture's size, and its message gives the limits.
_FIGURES = (
    "Of display values from 0 to 1; clipped and crushed are shares of the pixels. They do not say if it looks right."
)
Picture = Annotated[str, "a picture file, or the id of a reference or a review render"]


@tool("writes")
def register_visual_reference(
    path: Annotated[PathArgument | None, "PNG, JPEG, WebP, TIFF or BMP; default: those attached to the prompt"] = None,
    label: Annotated[str, "what is to be matched, such as the lighting"] = "Reference",
    project_dir: ReviewDir = None,
) -> Waiting[Json]:
    """Keep a reference photo or concept art that the scene should match or look like. Go on with
    create_render_review_bundle, to see the scene beside it. Up to 32 MiB, 16 million pixels and 8,192 a side."""
    folder, request = review_folder(project_dir), current_call().request
    checked_name(label, "The label")
    if path is None and not request.pictures:
        raise AxiomError("No picture came with the prompt, so give path.")
    with tempfile.TemporaryDirectory() as scratch:
        if path is not None:
            sources = [file_to_read(path, _ANY_SIZE)]
        else:
            sources = [Path(scratch, f"{number}.png") for number in range(len(request.pictures))]
            for source, encoded in zip(sources, request.pictures, strict=True):
                source.write_bytes(base64.b64decode(encoded))
        sizes = []
        for source in sources:
            sizes.append((yield worker.ask_later(Services.measure_picture, path=str(source))))
        with editing_reviews(folder) as reviews:
            kept = [_add_reference(reviews, source, label) | size for source, size in zip(sources, sizes, strict=True)]
    if not request.can_see:
        note(NOTHING_SEEN)
    return {"references": kept, "next": "create_render_review_bundle shows the scene beside it."}


def _add_reference(reviews: Reviews, source: Path, label: str) -> Json:
    """Copies the picture among the references. A picture that is registered already keeps its id."""
    checksum = sha256_of(source)
    if not (image := next((known for known in reviews.references if known["sha256"] == checksum), None)):
        if len(reviews.references) >= MAX_REFERENCES:
            raise AxiomError(f"There are {MAX_REFERENCES} references already, which is the limit.")
        key = f"reference-{len(reviews.references) + 1}"
        image = {"id": key, "file": f"review/{key}{source.suffix.lower()}", "sha256": checksum, "label": label}
        reviews.references.append(image)
    keep_for_rollback(reviews.folder, image["file"])
    with writing_to(target := file_in(reviews.folder, image["file"])):
        write_atomically(target, source.read_bytes())
    return {"image_id": image["id"], "path": str(target)}


@tool("reads")
def read_project_image(
    image_id: Annotated[str, "of a reference or a review render"], project_dir: ReviewDir = None
) -> Waiting[Json]:
    """Look again at a registered reference or review render. It shows only those, and only while they are unchanged."""
    images = Reviews.read(folder := review_folder(project_dir)).images()
    if image_id not in images:
        raise unknown_name_error("registered picture", image_id, images)
    picture = yield from attach_picture(path := verified_file(folder, images[image_id]))
    if not current_call().request.can_see:
        note(NOTHING_SEEN)
    return {"image_id": image_id, "label": images[image_id]["label"], "path": str(path), **picture}


def _file_of(picture: str, project_dir: str | None) -> str:
    image = Reviews.read(folder := review_folder(project_dir)).images().get(picture)
    return str(verified_file(folder, image) if image else file_to_read(picture, _ANY_SIZE))


@tool("reads")
def analyze_render_quality(path: Picture, project_dir: ReviewDir = None) -> Waiting[Json]:
    """Measure a rendered image's exposure, clipped highlights, crushed shadows and contrast, to tell if it is too dark,
    overexposed or flat. It judges nothing else."""
    figures = yield worker.ask_later(Services.measure_picture, path=_file_of(path, project_dir))
    return {**figures, "note": _FIGURES}


@tool("reads")
def compare_renders(first_path: Picture, second_path: Picture, project_dir: ReviewDir = None) -> Waiting[Json]:
    """Measure how two images differ, such as renders from before and after, or a render and a reference: in exposure,
    clipping, contrast and mean pixel difference. It does not say which is better."""
    first, second = _file_of(first_path, project_dir), _file_of(second_path, project_dir)
    note(_FIGURES)
    return dict((yield worker.ask_later(Services.compare_pictures, first=first, second=second)))
