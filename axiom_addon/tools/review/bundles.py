"""Renders a review bundle: the overall view and the close-ups that one review is about."""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy

from ....assets.packages import sha256_of
from ....core.errors import AxiomError
from ....core.report import Json
from ....core.services import Services
from ....safety.workload import Estimate
from ....storage.records import file_in, now, writing_to
from ....storage.reviews import Reviews
from ...execution.call import current_call
from ...execution.modes import flush_edit_mode
from ...execution.phases import Waiting
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.fingerprint import fingerprint
from ...inspection.framing import box_corners
from ...inspection.pictures import MAX_PICTURES
from ...inspection.space import evaluate
from ...jobs.job import Job
from ...jobs.rendering.review import render_review_views
from ...worker_link.connection import worker
from ..render.aiming import points_of, require_size
from ..render.settings import cost_of_rendering, describe_settings
from .access import NOTHING_SEEN, ReviewDir, attach_picture, editing_reviews, review_folder, verified_file

MAX_CLOSE_UPS = 6
_RENDER_SECONDS = 900


def _bundle_cost(resolution: int, samples: int, **_: Any) -> list[Estimate]:
    sides = describe_settings(bpy.context.scene)["size"]
    return cost_of_rendering(size=[resolution, resolution * min(sides) // max(sides)], samples=samples)


@tool("writes", cost=_bundle_cost)
def create_render_review_bundle(
    object_names: Annotated[list[str] | None, "each gets a close-up; up to 6"] = None,
    resolution: Annotated[int, "of the longer side", Between(32, 2048)] = 640,
    samples: Annotated[int, Between(1, 1024)] = 16,
    project_dir: ReviewDir = None,
) -> Waiting[Json]:
    """Render the camera's view and close-ups of named objects, to critique them or check them against the references.
    It shows the pictures, and changes nothing in the scene. Go on with record_visual_review. Call it alone."""
    folder, names = review_folder(project_dir), list(dict.fromkeys(object_names or ()))
    if len(names) > MAX_CLOSE_UPS:
        raise AxiomError(f"That is {len(names)} close-ups, and the limit is {MAX_CLOSE_UPS}.")
    flush_edit_mode()
    evaluate()
    boxes = [box_corners(require_size(points_of([name]), [name])).tolist() for name in names]
    labels, rendered = ["overall", *(f"close-up of {name}" for name in names)], fingerprint()
    Reviews.read(folder)  # Fail on a damaged record before the render, not after it.

    def store(answer: Json, job_folder: Path) -> tuple[Json, Reviews]:
        with editing_reviews(folder) as reviews:
            _add_bundle(reviews, job_folder, labels, rendered)
        return answer, reviews

    task = partial(render_review_views, resolution=resolution, samples=samples, close_ups=boxes)
    answer, reviews = yield Job(task, store, _RENDER_SECONDS, activity="Rendering for the review")
    bundle, call = reviews.bundles[-1], current_call()
    room = MAX_PICTURES - len(call.report.pictures) - len(labels)
    references = reviews.references[::-1][: max(0, room)]
    described = []
    for image in (*bundle["images"], *references):
        path = verified_file(folder, image)
        yield from attach_picture(path)
        figures = yield worker.ask_later(Services.measure_picture, path=str(path))
        described.append({"image_id": image["id"], "label": image["label"], "path": str(path), **figures})
    if not answer["has_camera"]:
        note("The scene has no camera, so the overall view is from one that takes in everything.")
    about_noise = "" if answer["is_denoised"] else ", so its noise is no fault"
    note(f"Rendered in Cycles with {samples} samples{about_noise}.")
    found: Json = {
        "bundle_id": bundle["id"],
        "images": described[: len(labels)],
        "references": described[len(labels) :],
    }
    if not call.request.can_see:
        note(NOTHING_SEEN)
        return found | {"looked_at": False}
    return found | {"next": "Look at the pictures, which come in this order, and then call record_visual_review."}


def _add_bundle(reviews: Reviews, job_folder: Path, labels: list[str], rendered: str) -> None:
    numbers = (int(bundle["id"][1:]) for bundle in reviews.bundles if bundle["id"][1:].isdecimal())
    key, images = f"r{max(numbers, default=0) + 1}", []
    for number, label in enumerate(labels):
        name = f"{key}-close-{number}" if number else f"{key}-overall"
        file = f"review/{name}.png"
        with writing_to(target := file_in(reviews.folder, file)):
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(job_folder / f"{number}.png", target)
        images.append({"id": name, "file": file, "sha256": sha256_of(target), "label": label})
    seen = {"scene": rendered, "references": reviews.reference_ids(), "images": images}
    reviews.bundles.append({"id": key, "time": now(), **seen, "verdict": "", "summary": "", "findings": []})
