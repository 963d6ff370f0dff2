"""Parts that miss what they belong to.

Nothing says what was meant, so only near misses count: a part that is far from everything, or that floats like many
others of its kind, is taken to be where it should be.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.names import stem
from ..inspection.animation import moves_by_itself, only_turns
from ..inspection.solid import gap
from .contacts import Contacts, Part, bounds, span
from .earlier_contacts import Earlier
from .floating import floating_words
from .registry import Fault, check
from .step import Step
from .wording import listed, metres, offset, quoted

_MAX_NEIGHBOURS = 24
_MAX_TARGETS = 6
# More floating copies than this are a pattern, such as treads or snow. Fewer may be legs that are all too short.
_MAX_FITTINGS = 8


@dataclass
class _Miss:
    part: Part
    target: Part
    gap: float
    # Ends "... is 0.1 m from Top, ".
    reason: str

    def fault(self) -> Fault:
        part, target = self.part.solid, self.target.solid
        shift = np.maximum(target.low - part.high, 0) - np.maximum(part.low - target.high, 0)
        is_plain = np.linalg.norm(shift) > 0.9 * self.gap  # Otherwise the boxes say little about the way.
        return Fault(
            self.part.item,
            f"{quoted(self.part.item)} is {metres(self.gap)} from {quoted(self.target.item)}, {self.reason}. "
            + (f"Move it by {offset(shift)} or resize it" if is_plain else "Move or resize it until they touch")
            + ", unless it is meant to be apart.",
        )


@check("detached_part")
def detached_part(step: Step) -> Iterator[Fault]:
    if not len(step.placed_rows):
        return
    judge = _Judge(step)
    for part in step.paced(judge.suspects()):
        yield from (miss.fault() for miss in judge.shrunk_away(part))
        miss = judge.odd_one_out(part) or judge.hanging(part)
        if miss and (news := judge.came_loose(miss) or (miss if judge.is_news(miss) else None)):
            yield news.fault()


def _travels(part: Part) -> bool:
    """A wheel that only turns must still be on its axle."""
    return moves_by_itself(part.item) and not only_turns(part.item)


class _Judge:
    def __init__(self, step: Step) -> None:
        self._step, self._contacts = step, Contacts(step)
        self._earlier = Earlier(step, self._contacts)
        self._placed = set(step.placed_rows.tolist())
        self._judged: set[Part] = set()

    def suspects(self) -> Iterator[Part]:
        """What was placed, then its neighbours: raising a seat leaves its legs behind."""
        contacts = self._contacts
        placed = []
        for part in filter(None, map(contacts.part, self._step.placed_rows.tolist())):
            placed.append(part)
            yield part
        seen = set(placed)
        for part in placed if self._step.baseline else ():
            for other in [] if contacts.is_floor(part) else contacts.near(part, part.length / 2, _MAX_NEIGHBOURS):
                if other not in seen:
                    seen.add(other)
                    yield other

    def odd_one_out(self, part: Part) -> _Miss | None:
        """A part that misses what its siblings touch."""
        contacts = self._contacts
        # Only what is near can have been missed, and most often that is nothing.
        targets = contacts.strangers(part, 3 * part.length, _MAX_NEIGHBOURS)
        if not targets or len(siblings := contacts.siblings(part)) < 2 or _travels(part):
            return None
        family = {part, *siblings}
        holders: dict[Part, list[Part]] = {}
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

    def _sibling_reach(self, part: Part, target: Part, holders: list[Part], siblings: list[Part]) -> float:
        """How far from `target` the part can be and still plainly belong to it. 0 if it plainly does not."""
        contacts = self._contacts
        joined = contacts.joined_to(part)
        if contacts.is_floor(target):
            is_alone_in_air = not contacts.touching(part) and len(holders) == len(siblings) > 2
            return part.length / 2 if is_alone_in_air and not contacts.stands(part) else 0
        if any(map(target.is_like, joined)):  # The leg of a second table.
            return 0
        if 2 * sum(bool(set(contacts.joined_to(other)) - set(siblings)) for other in siblings) <= len(siblings):
            return 0
        level = min(other.low[2] for other in holders) + part.reach

        def stands(other: Part) -> bool:
            return contacts.stands(other) if level > 0 else bool(other.low[2] <= level)

        carries = contacts.assembly(target, without=(part, *siblings), until=stands) is not None
        if joined:
            # It has a place of its own, unless it is a leg that reaches the stretcher but not the top.
            is_under = target.low[2] > part.centre[2] and all(other.centre[2] < target.low[2] for other in holders)
            return 0.25 * part.length if carries and is_under and len(holders) == len(siblings) else 0
        if not stands(part):
            return min(3 * part.length, span([target, *holders]) / 2)
        # On the ground, an apple or a chair is free to stand apart. A leg or a wheel is not, if it stands as they do.
        heights = [other.high[2] - other.low[2] for other in (part, holders[0])]
        return span([target, *holders]) if carries and min(heights) > 0.4 * max(heights) else 0

    def hanging(self, part: Part) -> _Miss | None:
        """A part, or a group of them, that nothing holds up, beside something that it nearly reaches."""
        contacts = self._contacts
        if part in self._judged or self._needs_no_support(part):
            return None
        if sum(map(contacts.is_in_open_air, contacts.siblings(part))) > _MAX_FITTINGS:
            return None
        group = contacts.assembly(part, until=self._needs_no_support)
        self._judged.update(group or [part])
        if not group or not (pairs := self._nearest_pairs(group)):
            return None
        member, target = min(pairs, key=lambda pair: contacts.gap(*pair))
        if (distance := contacts.gap(member, target)) > self._hanging_reach(group, member, target):
            return None
        if self._is_apart_on_purpose(group, member, target):
            return None
        others = [other.item for other in group if other is not member]
        return _Miss(member, target, distance, "and nothing holds it up" + f" (nor {listed(others)})" * bool(others))

    def shrunk_away(self, part: Part) -> Iterator[_Miss]:
        """What was left in the air because the part was made smaller. Nobody means that, however wide the gap."""
        contacts, shrinkage = self._contacts, self._earlier.shrinkage(part)
        for partner in self._earlier.lost_partners(part) if shrinkage > part.slack else ():
            lower, upper = sorted((part, partner), key=lambda entry: entry.centre[2])
            loose = [entry for entry in (upper, lower) if contacts.assembly(entry, until=self._is_held)]
            if len(loose) == 2 and upper.low[2] < lower.high[2]:
                continue  # Side by side with no ground, neither carried the other.
            if loose and contacts.gap(part, partner) <= shrinkage and not floating_words([loose[0].item]):
                other = lower if loose[0] is upper else upper
                reason = f"which it touched until {quoted(part.item)} was made smaller"
                yield _Miss(loose[0], other, contacts.gap(part, partner), reason)

    def came_loose(self, miss: _Miss) -> _Miss | None:
        """The same miss, told against what the part touched before: that is where it belongs."""
        lost = self._earlier.lost_partners(miss.part)
        if not lost or miss.target in lost or (distance := self._contacts.gap(miss.part, lost[0])) > miss.part.length:
            return None
        return _Miss(miss.part, lost[0], distance, "which it touched before this step")

    def _is_held(self, part: Part) -> bool:
        return _travels(part) or self._contacts.stands(part)

    def _needs_no_support(self, part: Part) -> bool:
        return part in self._judged or moves_by_itself(part.item) or self._contacts.stands(part)

    def _nearest_pairs(self, group: list[Part]) -> list[tuple[Part, Part]]:
        """A member and an outsider each, by their boxes."""
        contacts, reach, members = self._contacts, span(group), set(group)
        nearest: dict[Part, tuple[float, Part]] = {}
        for member in self._step.paced(group):
            for other in contacts.near(member, reach, len(group) + _MAX_NEIGHBOURS):
                is_outsider = not (other in members or other.is_like(member) or contacts.is_floor(other))
                if is_outsider and (other not in nearest or member.box_gap(other) < nearest[other][0]):
                    nearest[other] = (member.box_gap(other), member)
        return [(nearest[other][1], other) for other in sorted(nearest, key=lambda o: nearest[o][0])[:_MAX_TARGETS]]

    def _floats_like_its_kind(self, part: Part) -> bool:
        contacts = self._contacts
        siblings = contacts.siblings(part)
        loose = sum(
            all(map(other.is_like, contacts.touching(other))) and not contacts.stands(other) for other in siblings
        )
        return len(siblings) > 1 and 2 * loose > len(siblings)

    def _is_apart_on_purpose(self, group: list[Part], member: Part, target: Part) -> bool:
        carriers = {part.item.parent for part in group} - {None, target.item, target.item.parent}
        is_ring = np.linalg.norm(member.centre - target.centre) < 0.05 * min(member.length, target.length)
        # A balloon's string must still reach the balloon, but one bubble need not reach another.
        shared_words = set() if stem(member.item.name) == stem(target.item.name) else floating_words([target.item])
        return bool(
            is_ring
            or all(part.item.type == "FONT" for part in group)
            or any(map(moves_by_itself, carriers))
            or floating_words([*carriers, *(part.item for part in group)]) - shared_words
            or (self._floats_like_its_kind(member) and not self._fittings(member, target))
        )

    def _hanging_reach(self, group: list[Part], member: Part, target: Part) -> float:
        """How wide a gap can be and still plainly be a mistake."""
        contacts = self._contacts
        low, high = bounds(group)
        body = contacts.assembly(target) or []
        body_low, body_high = bounds(body)
        # With no floor, z = 0 is the ground, except for something that was built around the origin.
        is_built_around_origin = len(body) > 2 and body_low[2] < -0.3 * (body_high[2] - body_low[2])
        ground = body_low[2] if is_built_around_origin else 0
        if low[2] <= ground + member.reach and not self._fittings(member, target):
            return 0
        length = 0.6 * member.length if member.is_round else float((high - low).max())
        if len(group) > _MAX_FITTINGS // 2:  # A thing in its own right has to come closer to count as a part.
            length /= 4
        stands = body_low[2] <= 0 or any(map(contacts.stands, body))
        if len(body) > 1 and (stands or (len(body) > 2 and span(body) > span(group))):
            return max(min(length, 0.25 * span(body)), 0.03 * span(body))
        if stands and (legs := self._fittings(target, member)):
            return min(0.75 * target.length, 0.25 * span([*legs, target]))
        if self._fittings(member, target) and not member.is_round:
            return min(0.75 * member.length, 0.25 * target.length)
        # Two things alone are an assembly only if they were made together, and one is right over the other.
        is_stacked = (body_low[:2] < member.centre[:2]).all() and (member.centre[:2] < body_high[:2]).all()
        is_one_work = self._step.is_new(member.item) == self._step.is_new(target.item)
        if not (is_stacked and is_one_work and low[2] > target.centre[2]):
            return 0
        # In the air, a third layer makes it an exploded view, and a ball may be a moon.
        is_pair = {*contacts.near(member, member.length)} <= {*group, *body}
        if not (stands or (is_pair and not member.is_round and not target.is_round)):
            return 0
        return float((0.3 if member.is_round else 0.45) * np.sqrt(min(length, 2 * target.length) * target.length))

    def _fittings(self, part: Part, holder: Part) -> list[Part]:
        """The part's few siblings that miss `holder` by as much as it does."""
        contacts = self._contacts
        distance = contacts.gap(part, holder)
        near = [other for other in contacts.siblings(part) if other.box_gap(holder) <= 1.1 * distance]
        if part.length >= holder.length * 2 or len(near) >= _MAX_FITTINGS:
            return []
        return [other for other in near if abs(contacts.gap(other, holder) - distance) <= 0.1 * distance]

    def is_news(self, miss: _Miss) -> bool:
        """False where the two already missed each other like this."""
        part, target = self._earlier.solid(miss.part), self._earlier.solid(miss.target)
        if part and target:
            earlier = gap(part, target)
            was_moved = miss.part.row in self._placed
            return earlier <= max(miss.part.slack, miss.target.slack) or (
                was_moved and earlier > 3 * miss.gap + miss.part.length
            )
        if part and miss.part.row not in self._placed:
            # Something that floated before is still free to, unless the new thing is plainly meant to carry it.
            return bool(miss.target.high[2] < miss.part.centre[2] and miss.gap < 0.15 * miss.part.length)
        return True
