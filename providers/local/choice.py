"""Decides which of Ollama's models serves a request, and fetches it if the user agrees."""

from ..faults import UnknownModel
from ..messages import User
from ..ollama import OllamaServer
from . import hugging_face, library
from .downloads import NotFetched

# Trained for tool calling, in many languages, under the Apache licence, and at home in 8 GB of memory.
DEFAULT_MODEL = "qwen3.5:4b"
TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TINY_REMARK = "It is tiny, and manages only simple requests."

# What each server's default came to, so that the user is not asked again with every prompt.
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


async def _default(server: OllamaServer, installed: list[str], user: User, online: bool) -> str:
    for name in (DEFAULT_MODEL, library.pulled_name(DEFAULT_MODEL)):
        if name in installed:
            return name
    abilities = {name: (await server.describe(name)).capabilities for name in installed}
    if with_tools := [name for name in installed if "tools" in abilities[name]]:
        user.notice(f"Using {with_tools[0]}, which Ollama already has.")
        return with_tools[0]
    try:
        return await library.pull(server, DEFAULT_MODEL, user, online)
    except NotFetched as error:
        tiny = hugging_face.imported_name(TINY_MODEL)
        usable = sorted((name for name in installed if "completion" in abilities[name]), key=lambda name: name == tiny)
        if not usable and not online:
            raise
        user.notice(str(error))
    if not usable:
        return await hugging_face.import_model(server, TINY_MODEL, user, online, _TINY_REMARK)
    user.notice(f"Using {TINY_MODEL} instead. {_TINY_REMARK}" if usable[0] == tiny else f"Using {usable[0]} instead.")
    return usable[0]
