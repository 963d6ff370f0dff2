"""Drives a session as the panel's timer does."""

from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.axiom_addon.session.session import Session
from axiom.core.settings import Settings

from .commands import wait_until
from .model_server import MODEL


class Chat:
    def __init__(self, provider, address, model=MODEL, **settings):
        self.events = []
        self.questions = []
        self.session = Session(self.events.append)
        self.settings = Settings(provider, {provider: model}, {provider: address}, **settings)

    def switch_to(self, server, provider):
        self.settings.provider = provider
        self.settings.models[provider] = server.vendors[provider].typed_model
        self.settings.addresses[provider] = server.address_for(provider)

    def start(self, prompt, online=True, pictures=(), subject=None):
        self.events.clear()
        request = Request("test", Permissions(user_words=(prompt,)))
        self.session.send(prompt, self.settings, request, online=online, pictures=pictures, subject=subject)

    def tick_until(self, condition, seconds=120):
        wait_until(lambda: self.session.tick(0.01) or condition(), seconds, lambda: self.events)

    def finish(self, answer=False):
        """Returns the `done` event."""

        def is_done():
            if self.session.question:
                self.questions.append(self.session.question)
                self.session.answer(answer)
            return not self.session.request

        self.tick_until(is_done, 500)
        return self.events[-1]

    def ask(self, prompt, *, answer=False, online=True, pictures=()):
        self.start(prompt, online, pictures)
        return self.finish(answer)

    def of_type(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def text(self, kind="text"):
        return "".join(event["text"] for event in self.of_type(kind))


def chat_with(server, provider="compatible", **settings):
    return Chat(provider, server.address_for(provider), **{"model": server.vendors[provider].typed_model, **settings})
