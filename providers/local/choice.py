"""Decides which of Ollama's models serves a request, and fetches it if the user agrees."""

from ..faults import UnknownModel
from ..messages import User
from ..ollama_server import OllamaServer
from . import hugging_face, library
from .downloads import NotFetched

# Trained for tool calling, in many languages, under the Apache licence, and small enough for 8 GB of memory.
DEFAULT_MODEL = "qwen3.5:4b"
TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TINY_REMARK = "It is tiny, and manages only simple requests."

# The default model chosen for each server, so that the user is not asked again with every prompt.
_chosen: dict[tuple[str, bool], str] = {}


async def choose_model(server: OllamaServer, wanted: str, user: User, *, online: bool, may_pull: bool) -> str:
    if wanted.startswith(hugging_face.PREFIX):
        repository = wanted.removeprefix(hugging_face.PREFIX)
        if (name := hugging_face.imported_name(repository)) in await server.installed_models():
            return name
        return await hugging_face.import_model(server, repository, user, online)
    if wanted:
        return await _named(server, wanted, user, online) if may_pull else wanted
    installed = await server.installed_models()
    if _chosen.get(situation := (server.address, online)) not in installed:
        _chosen[situation] = await _default(server, installed, user, online)
    return _chosen[situation]


async def _named(server: OllamaServer, wanted: str, user: User, online: bool) -> str:
    try:
        await server.describe(wanted)
    except UnknownModel as unknown:
        if library.pulled_name(wanted) in await server.installed_models():
            return library.pulled_name(wanted)
        try:
            return await library.pull(server, wanted, user, online)
        except NotFetched as error:
            raise NotFetched(f"{error} {unknown}") from None
    return wanted


async def installed_choice(server: OllamaServer, wanted: str) -> str | None:
    """The model that `choose_model` would return without downloading anything."""
    if wanted.startswith(hugging_face.PREFIX):
        return hugging_face.imported_name(wanted.removeprefix(hugging_face.PREFIX))
    return wanted or next(iter(await _best_first(server, await server.installed_models())), None)


async def _best_first(server: OllamaServer, installed: list[str]) -> dict[str, bool]:
    """The models that can chat, each with whether it calls tools."""
    for name in (DEFAULT_MODEL, library.pulled_name(DEFAULT_MODEL)):
        if name in installed:
            return {name: True}
    abilities = {name: (await server.describe(name)).capabilities for name in installed}
    usable = {name: "tools" in able for name, able in abilities.items() if "tools" in able or "completion" in able}
    tiny = hugging_face.imported_name(TINY_MODEL)
    return dict(sorted(usable.items(), key=lambda entry: (not entry[1], entry[0] == tiny)))


async def _default(server: OllamaServer, installed: list[str], user: User, online: bool) -> str:
    usable = list(ranked := await _best_first(server, installed))
    if any(ranked.values()):
        if usable[0] not in (DEFAULT_MODEL, library.pulled_name(DEFAULT_MODEL)):
            user.notice(f"Using {usable[0]}, which Ollama already has.")
        return usable[0]
    tiny = hugging_face.imported_name(TINY_MODEL)
    try:
        return await library.pull(server, DEFAULT_MODEL, user, online)
    except NotFetched as error:
        if not usable and not online:
            raise
        user.notice(str(error))
    if not usable:
        return await hugging_face.import_model(server, TINY_MODEL, user, online, _TINY_REMARK)
    user.notice(f"Using {TINY_MODEL} instead. {_TINY_REMARK}" if usable[0] == tiny else f"Using {usable[0]} instead.")
    return usable[0]
