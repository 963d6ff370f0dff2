"""Finds parts that should touch something and do not, such as a leg that stops short of its table top.

The check cannot know what was meant, so it reports only near misses. A part that is far from everything, or that floats
like many others of its kind, is assumed to be placed on purpose.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.names import stem
from ..inspection.animation import moves_by_itself, only_turns
from ..inspection.solid import gap
from .contacts import Contacts, ScenePart, bounds, span
from .earlier_contacts import EarlierContacts
from .floating import floating_words
from .registry import Fault, check
from .step import StepChanges
from .wording import listed, metres, offset, quoted

_MAX_NEIGHBOURS = 24
_MAX_TARGETS = 6
# More floating copies than this are a pattern, such as treads or snow. Fewer may be legs that are all too short.
_MAX_FLOATING_COPIES = 8


@dataclass
class _Miss:
    part: ScenePart
    target: ScenePart
    gap: float
    # The clause that follows "Leg is 0.1 m from Top, " in the message.
    reason: str

    def fault(self) -> Fault:
        part, target = self.part.solid, self.target.solid
        shift = np.maximum(target.low - part.high, 0) - np.maximum(part.low - target.high, 0)
        is_shift_known = np.linalg.norm(shift) > 0.9 * self.gap  # Otherwise the boxes do not show which way to move.
        return Fault(
            self.part.item,
            f"{quoted(self.part.item)} is {metres(self.gap)} from {quoted(self.target.item)}, {self.reason}. "
            + (f"Move it by {offset(shift)} or resize it" if is_shift_known else "Move or resize it until they touch")
            + ", unless it is meant to be apart.",
        )


@check("detached_part")
def detached_part(step: StepChanges) -> Iterator[Fault]:
    if not len(step.placed_rows):
        return
    finder = _MissFinder(step)
    for part in step.paced(finder.candidates()):
        yield from (miss.fault() for miss in finder.shrunk_away(part))
        miss = finder.odd_one_out(part) or finder.hanging(part)
        if not miss:
            continue
        if loosened := finder.came_loose(miss):
            yield loosened.fault()
        elif finder.is_new_miss(miss):
            yield miss.fault()


def _changes_place(part: ScenePart) -> bool:
    """Whether the part is animated to move. Turning does not count: a wheel must still be on its axle."""
    return moves_by_itself(part.item) and not only_turns(part.item)


class _MissFinder:
    def __init__(self, step: StepChanges) -> None:
        self._step, self._contacts = step, Contacts(step)
        self._earlier = EarlierContacts(step, self._contacts)
        self._placed = set(step.placed_rows.tolist())
        self._checked: set[ScenePart] = set()

    def candidates(self) -> Iterator[ScenePart]:
        """Yields the parts that the step placed, then their neighbours, since raising a seat leaves its legs behind."""
        contacts = self._contacts
        placed = []
        for part in filter(None, map(contacts.part, self._step.placed_rows.tolist())):
            placed.append(part)
            yield part
        if not self._step.baseline:
            return
        seen = set(placed)
        for part in placed:
            if contacts.is_floor(part):
                continue
            for other in contacts.near(part, part.length / 2, _MAX_NEIGHBOURS):
                if other not in seen:
                    seen.add(other)
                    yield other

    def odd_one_out(self, part: ScenePart) -> _Miss | None:
        """Returns a miss if the part does not touch something that its siblings touch."""
        contacts = self._contacts
        # Only a nearby part can have been missed. Usually there is none, so this test comes first.
        targets = contacts.near_of_other_size(part, 3 * part.length, _MAX_NEIGHBOURS)
        if not targets or len(siblings := contacts.siblings(part)) < 2 or _changes_place(part):
            return None
        family = {part, *siblings}
        holders: dict[ScenePart, list[ScenePart]] = {}
        for target in targets:
            if target not in family:
                touching = [other for other in contacts.touching(target) if other in family]
                if len(touching) >= 2 and part not in touching:
                    holders[target] = touching
        misses = []
        for target in list(holders)[:_MAX_TARGETS]:
            reach = self._sibling_reach(part, target, holders[target], siblings)
            if reach and 0 < (distance := contacts.gap(part, target)) <= reach:
                names = listed([other.item for other in holders[target]])
                misses.append(_Miss(part, target, distance, f"which its siblings {names} touch"))
        return min(misses, key=lambda miss: miss.gap, default=None)

    def _sibling_reach(
        self, part: ScenePart, target: ScenePart, holders: list[ScenePart], siblings: list[ScenePart]
    ) -> float:
        """Returns the widest gap at which the part clearly belongs to `target`, or 0 if it clearly does not belong."""
        contacts = self._contacts
        joined = contacts.joined_to(part)
        if contacts.is_floor(target):
            is_alone_in_air = not contacts.touching(part) and len(holders) == len(siblings) > 2
            return part.length / 2 if is_alone_in_air and not contacts.is_grounded(part) else 0
        if any(map(target.is_like, joined)):  # The leg of a second table.
            return 0
        if 2 * sum(bool(set(contacts.joined_to(other)) - set(siblings)) for other in siblings) <= len(siblings):
            return 0
        level = min(other.low[2] for other in holders) + part.max_slack

        def is_grounded(other: ScenePart) -> bool:
            return contacts.is_grounded(other) if level > 0 else bool(other.low[2] <= level)

        carries = contacts.assembly(target, without=(part, *siblings), until=is_grounded) is not None
        if joined:
            # A part joined to something else is in place, unless it is a leg that meets the stretcher but not the top.
            is_under = target.low[2] > part.centre[2] and all(other.centre[2] < target.low[2] for other in holders)
            return 0.25 * part.length if carries and is_under and len(holders) == len(siblings) else 0
        if not is_grounded(part):
            return min(3 * part.length, span([target, *holders]) / 2)
        # An apple or a chair on the ground may stand apart. A leg or a wheel may not, if its siblings are as tall.
        heights = [other.high[2] - other.low[2] for other in (part, holders[0])]
        return span([target, *holders]) if carries and min(heights) > 0.4 * max(heights) else 0

    def hanging(self, part: ScenePart) -> _Miss | None:
        """Returns a miss if nothing holds up the part and its group, and the group nearly reaches another part."""
        contacts = self._contacts
        if part in self._checked or self._needs_no_support(part):
            return None
        if sum(map(contacts.is_in_open_air, contacts.siblings(part))) > _MAX_FLOATING_COPIES:
            return None
        group = contacts.assembly(part, until=self._needs_no_support)
        self._checked.update(group or [part])
        if not group or not (pairs := self._nearest_pairs(group)):
            return None
        member, target = min(pairs, key=lambda pair: contacts.gap(*pair))
        if (distance := contacts.gap(member, target)) > self._hanging_reach(group, member, target):
            return None
        if self._is_apart_on_purpose(group, member, target):
            return None
        others = [other.item for other in group if other is not member]
        reason = "and nothing holds it up"
        if others:
            reason += f" (nor {listed(others)})"
        return _Miss(member, target, distance, reason)

    def shrunk_away(self, part: ScenePart) -> Iterator[_Miss]:
        """Yields what was left in the air because the part was made smaller. That is a mistake at any distance."""
        contacts, shrinkage = self._contacts, self._earlier.shrinkage(part)
        if shrinkage <= part.slack:
            return
        for partner in self._earlier.lost_partners(part):
            lower, upper = sorted((part, partner), key=lambda entry: entry.centre[2])
            loose = [entry for entry in (upper, lower) if contacts.assembly(entry, until=self._is_held)]
            if len(loose) == 2 and upper.low[2] < lower.high[2]:
                continue  # Side by side with no ground, neither carried the other.
            if loose and contacts.gap(part, partner) <= shrinkage and not floating_words([loose[0].item]):
                other = lower if loose[0] is upper else upper
                reason = f"which it touched until {quoted(part.item)} was made smaller"
                yield _Miss(loose[0], other, contacts.gap(part, partner), reason)

    def came_loose(self, miss: _Miss) -> _Miss | None:
        """Returns the miss measured to what the part touched before the step, if that is another part nearby."""
        lost = self._earlier.lost_partners(miss.part)
        if not lost or miss.target in lost or (distance := self._contacts.gap(miss.part, lost[0])) > miss.part.length:
            return None
        return _Miss(miss.part, lost[0], distance, "which it touched before this step")

    def _is_held(self, part: ScenePart) -> bool:
        return _changes_place(part) or self._contacts.is_grounded(part)

    def _needs_no_support(self, part: ScenePart) -> bool:
        return part in self._checked or moves_by_itself(part.item) or self._contacts.is_grounded(part)

    def _nearest_pairs(self, group: list[ScenePart]) -> list[tuple[ScenePart, ScenePart]]:
        """Returns the nearest pairs of a group member and a part outside the group, measured by bounding boxes."""
        contacts, reach, members = self._contacts, span(group), set(group)
        nearest: dict[ScenePart, tuple[float, ScenePart]] = {}
        for member in self._step.paced(group):
            for other in contacts.near(member, reach, len(group) + _MAX_NEIGHBOURS):
                is_outsider = not (other in members or other.is_like(member) or contacts.is_floor(other))
                if is_outsider and (other not in nearest or member.box_gap(other) < nearest[other][0]):
                    nearest[other] = (member.box_gap(other), member)
        return [(nearest[other][1], other) for other in sorted(nearest, key=lambda o: nearest[o][0])[:_MAX_TARGETS]]

    def _floats_like_its_kind(self, part: ScenePart) -> bool:
        contacts = self._contacts
        siblings = contacts.siblings(part)
        loose = sum(
            all(map(other.is_like, contacts.touching(other))) and not contacts.is_grounded(other) for other in siblings
        )
        return len(siblings) > 1 and 2 * loose > len(siblings)

    def _is_apart_on_purpose(self, group: list[ScenePart], member: ScenePart, target: ScenePart) -> bool:
        carriers = {part.item.parent for part in group} - {None, target.item, target.item.parent}
        is_ring = np.linalg.norm(member.centre - target.centre) < 0.05 * min(member.length, target.length)
        # A balloon's string must still reach the balloon, but one bubble need not reach another.
        shared_words = set() if stem(member.item.name) == stem(target.item.name) else floating_words([target.item])
        return bool(
            is_ring
            or all(part.item.type == "FONT" for part in group)
            or any(map(moves_by_itself, carriers))
            or floating_words([*carriers, *(part.item for part in group)]) - shared_words
            or (self._floats_like_its_kind(member) and not self._siblings_with_same_gap(member, target))
        )

    def _hanging_reach(self, group: list[ScenePart], member: ScenePart, target: ScenePart) -> float:
        """Returns the widest gap between the group and `target` that is still clearly a mistake."""
        contacts = self._contacts
        low, high = bounds(group)
        body = contacts.assembly(target) or []
        body_low, body_high = bounds(body)
        # With no floor, z = 0 is the ground, except for something that was built around the origin.
        is_built_around_origin = len(body) > 2 and body_low[2] < -0.3 * (body_high[2] - body_low[2])
        ground = body_low[2] if is_built_around_origin else 0
        if low[2] <= ground + member.max_slack and not self._siblings_with_same_gap(member, target):
            return 0
        length = 0.6 * member.length if member.is_round else float((high - low).max())
        if len(group) > _MAX_FLOATING_COPIES // 2:  # A larger group may be a separate thing, so it must be closer.
            length /= 4
        is_grounded = body_low[2] <= 0 or any(map(contacts.is_grounded, body))
        if len(body) > 1 and (is_grounded or (len(body) > 2 and span(body) > span(group))):
            return max(min(length, 0.25 * span(body)), 0.03 * span(body))
        if is_grounded and (legs := self._siblings_with_same_gap(target, member)):
            return min(0.75 * target.length, 0.25 * span([*legs, target]))
        if self._siblings_with_same_gap(member, target) and not member.is_round:
            return min(0.75 * member.length, 0.25 * target.length)
        # Two things alone are an assembly only if they were made together, and one is right over the other.
        is_stacked = (body_low[:2] < member.centre[:2]).all() and (member.centre[:2] < body_high[:2]).all()
        is_made_together = self._step.is_new(member.item) == self._step.is_new(target.item)
        if not (is_stacked and is_made_together and low[2] > target.centre[2]):
            return 0
        # In the air, a third layer makes it an exploded view, and a ball may be a moon.
        is_pair = {*contacts.near(member, member.length)} <= {*group, *body}
        if not (is_grounded or (is_pair and not member.is_round and not target.is_round)):
            return 0
        return float((0.3 if member.is_round else 0.45) * np.sqrt(min(length, 2 * target.length) * target.length))

    def _siblings_with_same_gap(self, part: ScenePart, holder: ScenePart) -> list[ScenePart]:
        """Returns the part's siblings that miss `holder` by the same distance, unless there are many of them."""
        contacts = self._contacts
        distance = contacts.gap(part, holder)
        near = [other for other in contacts.siblings(part) if other.box_gap(holder) <= 1.1 * distance]
        if part.length >= holder.length * 2 or len(near) >= _MAX_FLOATING_COPIES:
            return []
        return [other for other in near if abs(contacts.gap(other, holder) - distance) <= 0.1 * distance]

    def is_new_miss(self, miss: _Miss) -> bool:
        """Whether the step caused the miss. False if the two parts were already apart in this way."""
        part, target = self._earlier.solid(miss.part), self._earlier.solid(miss.target)
        was_moved = miss.part.row in self._placed
        if part and not was_moved and miss.part.item.parent_type == "BONE":  # Its bone holds it, as before.
            return False
        if part and target:
            earlier = gap(part, target)
            return earlier <= max(miss.part.slack, miss.target.slack) or (
                was_moved and earlier > 3 * miss.gap + miss.part.length
            )
        if part and not was_moved:
            # A part that floated before may go on floating, unless the new part is clearly meant to carry it.
            return bool(miss.target.high[2] < miss.part.centre[2] and miss.gap < 0.15 * miss.part.length)
        return True
