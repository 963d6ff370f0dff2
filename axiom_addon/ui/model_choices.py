"""The models in the set-up card. For Ollama, also where it runs, and a model that suits this machine."""

from ...core.report import Json
from ...core.settings import choose_provider, load_settings
from .chat import chat
from .commands import command
from .model_setup import model_setup
from .widgets import Button, Pane, button, translated

_SHOWN_MODELS = 8
_ABILITIES = {"calls_tools": "calls tools", "sees": "sees pictures", "thinks": "thinks first"}


def draw_ollama(pane: Pane, chosen: str) -> None:
    if not (found := model_setup.ollama):
        return
    pane.layout.separator(factor=0.5)
    if not found["version"]:
        pane.say("No Ollama was found. Axiom can set one up, or use one on another machine by its address.", "INFO")
    elif found["host"]:
        pane.say("Ollama {version} runs at {host}.", "CHECKMARK", version=found["version"], host=found["host"])
    else:
        pane.say("Ollama {version} runs on this computer.", "CHECKMARK", version=found["version"])
    for sentence in found["advice"]:
        pane.dimmed().say(sentence)
    for model in found["models"][:_SHOWN_MODELS]:
        _draw_model(pane.within(pane.layout.column(align=True)), model, chosen)
    _draw_count_of_others(pane, len(found["models"]))
    if (suggestion := found["suggestion"]) and not chat.is_busy:
        box = pane.box()
        if found["is_gpu"]:
            box.say("For a graphics card of {memory} GB: {name} ({size})", memory=found["memory_gb"], **suggestion)
        elif found["memory_gb"]:
            box.say("For the CPU, with {memory} GB of memory: {name} ({size})", memory=found["memory_gb"], **suggestion)
        else:
            box.say("A good start: {name} ({size})", **suggestion)
        box.buttons(button("download_model", "Download", "IMPORT", name=suggestion["name"]))


def draw_names(pane: Pane, names: list[str], chosen: str) -> None:
    """A hosted provider's models, of which only the names are known."""
    column = pane.within(pane.layout.column(align=True))
    for name in names[:_SHOWN_MODELS]:
        draw_option(column, name, name, is_chosen=name == chosen)
    _draw_count_of_others(pane, len(names))


def _draw_count_of_others(pane: Pane, total: int) -> None:
    if total > _SHOWN_MODELS:
        pane.dimmed().say("The Model field has {count} more.", count=total - _SHOWN_MODELS)


def draw_option(pane: Pane, label: str, model: str, *, is_chosen: bool) -> None:
    entry = Button("axiom.use_model", label, "NONE", {"name": model})
    pane.link(entry, mark="RADIOBUT_ON" if is_chosen else "RADIOBUT_OFF")


def _draw_model(pane: Pane, model: Json, chosen: str) -> None:
    name = model["name"]
    draw_option(pane, name, name, is_chosen=chosen in (name, name.removesuffix(":latest")))
    abilities = [words for ability, words in _ABILITIES.items() if model[ability]]
    if not model["calls_tools"]:
        abilities.append("simple requests only")
    pane.dimmed().text(", ".join([model["size"], *map(translated, abilities)]), "BLANK1")


@command("Use Model")
def use_model(name: str) -> None:
    """Use this model"""
    choose_provider(load_settings().provider, name)


@command("Download")
def download_model(name: str) -> None:
    """Fetch this model from Ollama's library, and use it"""
    chat.try_model(to_download=name)
