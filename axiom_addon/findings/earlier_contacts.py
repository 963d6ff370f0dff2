"""Which parts touched each other before the step."""

import numpy as np

from ..inspection.arrays import box_gaps
from ..inspection.solid import Solid, gap
from .contacts import Contacts, ScenePart
from .step import StepChanges

_MAX_PARTNERS = 12


class EarlierContacts:
    def __init__(self, step: StepChanges, contacts: Contacts) -> None:
        self._step, self._contacts = step, contacts
        self._solids: dict[ScenePart, Solid | None] = {}

    def solid(self, part: ScenePart) -> Solid | None:
        """Returns the part's shape before the step, or None for a new part.

        The earlier mesh is gone, so the present mesh is stretched to fit the earlier bounding box.
        """
        if (row := self._step.earlier_row(part.item)) is None:
            return None
        if part not in self._solids:
            old_low, old_high = (corner[row] for corner in self._step.earlier_layout.local_boxes)
            low, high = (corner[part.row] for corner in self._step.layout.local_boxes)
            stretch = np.divide(old_high - old_low, high - low, out=np.ones(3), where=high > low)
            fit = np.diag([*stretch, 1.0])
            fit[:3, 3] = old_low - low * stretch
            self._solids[part] = Solid.of(part.item, self._step.earlier_layout.matrices[row] @ fit)
        return self._solids[part]

    def shrinkage(self, part: ScenePart) -> float:
        """Returns the most length that the part has lost along any of its local axes."""
        if (row := self._step.earlier_row(part.item)) is None:
            return 0
        return float((self._step.earlier_layout.sizes[row] - self._step.layout.sizes[part.row]).max())

    def lost_partners(self, part: ScenePart) -> list[ScenePart]:
        """Returns the parts that this part touched only before the step, nearest first. Floors do not count."""
        contacts, before = self._contacts, self.solid(part)
        if not before:
            return []
        lost = []
        for other in contacts.near(part, 3 * part.length + self.shrinkage(part), 4 * _MAX_PARTNERS):
            slack = min(max(part.slack, other.slack), part.max_slack, other.max_slack)
            if self._were_near(part, other, slack) and contacts.gap(part, other) and not contacts.is_floor(other):
                partner = self.solid(other)
                if partner and gap(before, partner, slack) <= slack:
                    lost.append(other)
        return sorted(lost, key=lambda other: contacts.gap(part, other))[:_MAX_PARTNERS]

    def _were_near(self, first: ScenePart, second: ScenePart, slack: float) -> bool:
        rows = [self._step.earlier_row(part.item) for part in (first, second)]
        if None in rows:
            return False
        return bool(box_gaps(*(corner[row] for row in rows for corner in self._step.earlier_layout.boxes)) <= slack)
