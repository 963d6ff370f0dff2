"""What is in the prompt field. Only the artist's own typing or sending ever removes a draft."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...storage.prompts import Draft, sent_prompts, unsent_drafts


class PromptField:
    def __init__(self) -> None:
        self.draft = ""
        # PNG files that go with the draft.
        self.attachments: list[str] = []
        # Why the last thing that the user tried was not done.
        self.problem = ""
        # Drafts that had to make room for another. They return when the field is free, the last one first.
        self._set_aside: list[Draft] = []
        # What Axiom put in the field. While it is unchanged, replacing it loses nothing.
        self._offered = Draft()

    @property
    def content(self) -> Draft:
        return Draft(self.draft, tuple(self.attachments))

    def _show(self, draft: Draft) -> None:
        self.draft, self.attachments = draft.text, list(draft.attachments)

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.problem = f"The prompt could not be stored, so it will not outlast Blender: {error}"

    def write(self, text: str) -> None:
        """Stores the artist's own edit of the field."""
        earlier, self.draft = self.draft, text
        with self._storing():
            if earlier.strip() != text.strip():
                unsent_drafts.add(self.content)
                unsent_drafts.remove(earlier)

    def offer(self, draft: Draft) -> None:
        """Puts a draft in the field, and sets aside what the artist had there."""
        if self.content not in (self._offered, draft):
            self._put_aside(self.content)
        self._set_aside = [other for other in self._set_aside if other != draft]
        self._show(draft)
        self._offered = draft

    def keep(self, draft: Draft) -> None:
        """Keeps text that the artist typed elsewhere. It goes into the field, or waits until the field is free."""
        self._put_aside(draft)
        if not self.content:
            self._free()

    def withdraw_offer(self) -> None:
        """Brings back the draft that `offer` replaced. If the artist edited the offered text, that is set aside."""
        if (content := self.content) == self._offered:
            self._free()
        elif self._set_aside:
            self._free()
            self._put_aside(content)

    def note_sent(self, prompt: Draft) -> None:
        with self._storing():
            sent_prompts.add(prompt)
            unsent_drafts.remove(prompt.text)

    def note_taken(self, prompt: Draft) -> None:
        """The prompt has been sent, or waits to be. That frees the field, if it came from there."""
        if self.draft.strip() == prompt.text and self.content.attachments == prompt.attachments:
            self._free()

    def note_waiting(self, prompt: Draft) -> None:
        with self._storing():
            unsent_drafts.add(prompt)

    def bring_back_unsent(self) -> None:
        """Restores the draft that was left when Blender last ended."""
        if not self.content:
            self._show(next(iter(unsent_drafts.newest(1)), Draft()))

    def _put_aside(self, draft: Draft) -> None:
        if draft:
            self._set_aside.append(draft)
            with self._storing():
                unsent_drafts.add(draft)

    def _free(self) -> None:
        self._offered = Draft()
        self._show(self._set_aside.pop() if self._set_aside else Draft())
