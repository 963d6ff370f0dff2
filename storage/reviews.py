"""References, review renders and what was found in them, as a folder holds them. docs/projects.md gives the format."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core.report import Json
from .records import read_record, write_record

FORMAT_VERSION = 1
REVIEW_FILE = "review/review.json"

_IMAGE = {"id": str, "file": str, "sha256": str, "label": str}
_FINDING = {"id": str, "image_id": str, "kind": str, "text": str}
_BUNDLE = {"id": str, "time": str, "scene": str, "references": [str], "images": [_IMAGE], "verdict": str}
_SHAPE = {"references": [_IMAGE], "bundles": [_BUNDLE | {"summary": str, "findings": [_FINDING]}]}


@dataclass
class Reviews:
    folder: Path
    references: list[Json] = field(default_factory=list)
    # Oldest first. `scene` is the fingerprint of what was rendered, and `verdict` is empty until somebody has looked.
    bundles: list[Json] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Reviews":
        path = folder / REVIEW_FILE
        return cls(folder, **read_record(path, FORMAT_VERSION, _SHAPE)) if path.exists() else cls(folder)

    def write(self) -> None:
        write_record(self.folder / REVIEW_FILE, FORMAT_VERSION, {key: getattr(self, key) for key in _SHAPE})

    def images(self) -> dict[str, Json]:
        rendered = (image for bundle in self.bundles for image in bundle["images"])
        return {image["id"]: image for image in (*self.references, *rendered)}

    def reference_ids(self) -> list[str]:
        return [reference["id"] for reference in self.references]

    def latest_reviewed(self) -> Json | None:
        return next((bundle for bundle in reversed(self.bundles) if bundle["verdict"]), None)

    def why_stale(self, bundle: Json, fingerprint: str) -> str | None:
        if bundle["references"] != self.reference_ids():
            return "a reference was added"
        return None if bundle["scene"] == fingerprint else "the scene has changed"

    def describe(self, bundle: Json, fingerprint: str) -> Json:
        review = {key: bundle[key] for key in ("verdict", "summary", "findings")}
        return {"bundle_id": bundle["id"], **review, "stale": bool(self.why_stale(bundle, fingerprint))}
