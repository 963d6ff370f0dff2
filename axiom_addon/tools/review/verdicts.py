"""Tools that record what a model saw in a review bundle, and that fix the problems it found."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.credentials import without_credentials
from ....storage.reviews import Reviews
from ...execution.call import current_call
from ...execution.registry import tool
from ...inspection.fingerprint import fingerprint
from ..common.arguments import unknown_name_error
from ..projects.steps import prefixing_errors, tool_of
from ..projects.unplanned_stages import recording_as_stages
from .access import NOTHING_SEEN, ReviewDir, editing_reviews, review_folder, verified_file

MAX_FINDINGS = 50
MAX_TEXT_CHARACTERS = 2_000
MAX_REFINEMENT_STEPS = 12
MAX_ROUNDS = 3
BundleId = Annotated[str | None, "default: the latest"]


class Observation(TypedDict):
    image_id: Annotated[str, "the render of this bundle in which it shows"]
    text: Annotated[str, "what you see there"]
    kind: Annotated[Literal["OBSERVATION", "PROBLEM"], "a PROBLEM has to be mended"]


class Refinement(TypedDict):
    finding_id: Annotated[str, "from record_visual_review"]
    op: Annotated[str, "a tool's name"]
    params: NotRequired[dict[str, Any]]


def _fresh_bundle(reviews: Reviews, bundle_id: str | None) -> Json:
    """The bundle with this id, or the latest. Raises AxiomError if the scene or references have changed since."""
    if not (bundles := {bundle["id"]: bundle for bundle in reviews.bundles}):
        raise AxiomError("Nothing has been rendered for review. Call create_render_review_bundle first.")
    if not (bundle := reviews.bundles[-1] if bundle_id is None else bundles.get(bundle_id)):
        raise unknown_name_error("bundle", bundle_id or "", bundles)
    if cause := reviews.why_stale(bundle, fingerprint()):
        raise AxiomError(f"{bundle['id']} is stale: {cause} since it was rendered. Call create_render_review_bundle.")
    return bundle


def _storable_text(text: str, what: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise AxiomError(f"{what} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}.")
    return without_credentials(text.strip())


@tool("writes")
def record_visual_review(
    verdict: Annotated[Literal["ACCEPT", "REVISE"], "ACCEPT needs a finding for every render, and no PROBLEM"],
    findings: list[Observation],
    summary: str = "",
    bundle_id: BundleId = None,
    project_dir: ReviewDir = None,
) -> Json:
    """Write down your critique of a review bundle's renders: what you saw in each, and whether to accept the scene or
    revise it. Only record what you have looked at. Any later change to the scene makes the review stale."""
    if not current_call().request.can_see:
        raise AxiomError(NOTHING_SEEN)
    if not 0 < len(findings) <= MAX_FINDINGS:
        raise AxiomError(f"A review has 1 to {MAX_FINDINGS} findings, not {len(findings):,}.")
    with editing_reviews(folder := review_folder(project_dir)) as reviews:
        bundle = _fresh_bundle(reviews, bundle_id)
        images = {image["id"]: verified_file(folder, image) for image in bundle["images"]}
        # Looking again at the same pictures adds to a review. Only a change to the scene closes a problem.
        recorded = list(bundle["findings"])
        for finding in findings:
            if finding["image_id"] not in images:
                raise unknown_name_error(f"render in {bundle['id']}", finding["image_id"], images)
            if not (text := _storable_text(finding["text"], "A finding")):
                raise AxiomError(f"The finding for {finding['image_id']} says nothing. Write what you see there.")
            recorded.append({"id": f"f{len(recorded) + 1}", **finding, "text": text})
        problems = [finding["id"] for finding in recorded if finding["kind"] == "PROBLEM"]
        _check_verdict(verdict, problems, sorted(images.keys() - {finding["image_id"] for finding in recorded}))
        bundle.update(verdict=verdict, summary=_storable_text(summary, "The summary"), findings=recorded)
    next_step = {"next": "execute_review_refinements mends the problems."} if problems else {}
    return {"bundle_id": bundle["id"], "verdict": verdict, "findings": recorded, "open_problems": problems, **next_step}


def _check_verdict(verdict: str, problems: list[str], unseen: list[str]) -> None:
    if verdict == "REVISE" and not problems:
        raise AxiomError("REVISE needs a finding of the kind PROBLEM, which says what to mend.")
    if verdict == "ACCEPT" and problems:
        raise AxiomError(
            f"It cannot be accepted with open problems ({', '.join(problems)}). Give REVISE, and mend them."
        )
    if verdict == "ACCEPT" and unseen:
        raise AxiomError(f"Accepting needs an observation for every render, and {', '.join(unseen)} has none.")


@tool("changes")
def execute_review_refinements(
    steps: Annotated[list[Refinement], "up to 12, each a catalog tool that changes the scene"],
    bundle_id: BundleId = None,
    project_dir: ReviewDir = None,
) -> Json:
    """Fix the problems that a recorded visual review found, as one step: each change names the finding that it answers.
    In a project they become stages. Then render and review again. One request gets up to 3 rounds."""
    request = current_call().request
    if request.refinements >= MAX_ROUNDS:
        raise AxiomError(f"That was {MAX_ROUNDS} rounds, the limit for one request. Tell the artist what is still off.")
    if not 0 < len(steps) <= MAX_REFINEMENT_STEPS:
        raise AxiomError(f"A round has 1 to {MAX_REFINEMENT_STEPS} steps, not {len(steps):,}.")
    bundle = _fresh_bundle(Reviews.read(folder := review_folder(project_dir)), bundle_id)
    if not (findings := {finding["id"]: finding for finding in bundle["findings"]}):
        raise AxiomError(f"{bundle['id']} has no review yet. Look at it, and call record_visual_review.")
    planned: list[Json] = []
    for number, step in enumerate(steps, 1):
        with prefixing_errors(f"Step {number}"):
            if step["finding_id"] not in findings:
                raise unknown_name_error("finding", step["finding_id"], findings)
            if not (entry := tool_of(step["op"])).changes_scene:
                raise AxiomError(f"{entry.name} does not change the scene, so it refines nothing.")
            # The seed is written out, or a rebuild would use the project's seed and give another result.
            params = ({"seed": 0} if entry.takes("seed") else {}) | step.get("params", {})
            entry.checked(params)
            planned.append({"op": entry.name, "params": params})
    results = []
    with recording_as_stages(folder, f"refine {bundle['id']}", planned):
        for number, (step, work) in enumerate(zip(steps, planned, strict=True), 1):
            with prefixing_errors(f"Step {number}"):
                result = tool_of(work["op"]).call_within_step(**work["params"])
            results.append({"finding_id": step["finding_id"], "result": result})
    request.refinements += 1
    answered = {step["finding_id"] for step in steps}
    return {
        "steps": results,
        "problems_not_addressed": [
            key for key in findings if findings[key]["kind"] == "PROBLEM" and key not in answered
        ],
        "rounds_left": MAX_ROUNDS - request.refinements,
        "next": "The review is stale now. create_render_review_bundle shows whether this helped.",
    }
