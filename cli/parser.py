"""The command line's commands and options."""

import argparse
import math
from pathlib import Path

from ..core.delivery_targets import TARGET_NAMES
from ..core.home import manifest
from ..core.settings import THINKING_LEVELS
from ..core.wire import OPTIONAL_FEATURES
from ..providers.vendors import VENDORS
from ..safety.policy import Policy
from .platforms import PLATFORMS


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def _whole(text: str) -> int:
    if int(text) < 0:
        raise ValueError
    return int(text)


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _port(text: str) -> int:
    if not 0 < int(text) < 2**16:
        raise ValueError
    return int(text)


def _run_count(text: str) -> int:
    if not 0 < int(text) <= 100:
        raise ValueError
    return int(text)


_run_count.__name__, _whole.__name__ = "number from 1 to 100", "whole number"
_positive.__name__, _port.__name__ = "positive number", "port"  # argparse puts these in its message.


def _add_model_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--provider", choices=list(VENDORS))
    command.add_argument("--model", help="its name on the server, hf:OWNER/NAME for Ollama, or an agent's command")
    command.add_argument("--base-url", help="the server's address")
    command.add_argument("--spending-limit", type=_positive, metavar="USD", help="stop when the work has cost this")
    command.add_argument("--token-limit", type=_whole, metavar="N", help="the same for an unknown price; 0 is none")
    command.add_argument("--thinking", type=str.upper, choices=THINKING_LEVELS, help="how much the model thinks first")
    command.add_argument(
        "--yes", action="store_true", help="agree to Axiom's own downloads, and to starting your agent"
    )


def _add_eval_options(command: argparse.ArgumentParser) -> None:
    _add_model_options(command)
    add = command.add_argument
    add("--list", action="store_true", help="list the tasks, and run none")
    add("--tasks", nargs="+", default=[], metavar="NAME", help="only these tasks, groups, domains or languages")
    add("--runs", type=_run_count, default=3, metavar="N", help="for each task, in one wording after another")
    add("--wordings", type=_path, metavar="TOML", help="ask in your own words")
    add("--time-limit", type=_positive, default=300, metavar="SECONDS", help="for each run")
    add("--output", type=_path, metavar="FOLDER", help="where the results go; it resumes from those that are there")
    add("--no-renders", action="store_true", help="leave the pictures out, which saves a few seconds a run")
    for feature in OPTIONAL_FEATURES:
        add(f"--no-{feature}", action="store_true", help=f"give the model no {feature}")
    add("--raw", action="store_true", help="all four: the model writes bpy, and gets only tracebacks")


def _add_batch_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("paths", nargs="+", type=_path, metavar="PATH", help=".blend files, and folders of them")
    work = command.add_mutually_exclusive_group(required=True).add_argument
    work("--script", metavar="FILE", help="run this script on each, or - for stdin")
    work("--action", metavar="NAME", help="run this kept button on each")
    work("--check", type=str.upper, choices=list(TARGET_NAMES), help="check each for delivery")
    place = command.add_mutually_exclusive_group().add_argument
    place("--output", type=_path, metavar="FOLDER", help='for the copies; default: "Axiom copies" beside the files')
    place("--in-place", action="store_true", help="replace the originals, and keep a backup beside each")
    command.add_argument("--again", action="store_true", help="also do the files that this same work has done before")
    command.add_argument("--timeout", type=_positive, metavar="SECONDS", help="time limit for each file")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="axiom", description="The assistant in Blender's sidebar.")
    parser.add_argument("--version", action="version", version=f"axiom {manifest()['version']}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, scene: bool = False, policy: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--json", action="store_true", help="print one JSON object a line")
        sub.add_argument("--blender", metavar="PATH", help="use this Blender application")
        if scene:
            sub.add_argument("--blend", type=_path, metavar="IN", help="start from this file, not the factory scene")
            sub.add_argument("--save", type=_path, metavar="OUT", help="save the scene at the end, whatever the status")
            sub.add_argument(
                "--overwrite-newer", action="store_true", help="let --save replace a file from a newer Blender"
            )
            sub.add_argument("--render", type=_path, metavar="PNG", help="render a preview at the end")
            sub.add_argument("--timeout", type=_positive, metavar="SECONDS", help="time limit for each step")
        if scene or policy:
            sub.add_argument("--policy", choices=[item.value for item in Policy], default=Policy.NORMAL.value)
        return sub

    command("open", "install Axiom in Blender and open the sidebar").add_argument("file", nargs="?", type=_path)

    chat = command("chat", "ask the assistant, with no window", scene=True)
    chat.add_argument("prompt", nargs="?", help="without one, a conversation in the terminal")
    _add_model_options(chat)
    chat.add_argument(
        "--image", type=_path, action="append", default=[], metavar="FILE", help="show the model a picture"
    )
    _add_eval_options(command("eval", "score a model on real tasks"))

    login, logout = command("login", "sign in with the browser"), command("logout", "end that sign-in")
    for sub in (login, logout):
        providers = [name for name, vendor in VENDORS.items() if vendor.signs_in]
        sub.add_argument("provider", nargs="?", choices=providers, default="chatgpt")
    login.add_argument("--another-account", action="store_true", help="not the ChatGPT account of the last sign-in")
    login.add_argument("--no-browser", dest="browser", action="store_false", help="only print the address")
    login.add_argument("--port", type=_port, default=0, help="where the browser answers; default: any free port")

    command("run", "run a script through the guard", scene=True).add_argument("script", help="a file, or - for stdin")
    command("check", "check scripts without running them", policy=True).add_argument("scripts", nargs="+")

    _add_batch_options(command("batch", "run a script, a kept button or a delivery check on many files"))

    search = command("search", "search the API docs")
    search.add_argument("query", help="- reads a query a line")
    search.add_argument("-k", type=int, default=5, choices=range(1, 51), metavar="N", help="hits for each query")

    command("tools", "list the tools")
    call = command("call", "call one tool", scene=True)
    call.add_argument("tool")
    call.add_argument("arguments", nargs="?", default="{}", metavar="JSON", help="an object, or - for stdin")

    mcp = command("mcp", "serve MCP on stdio, to the open Blender or to its own", scene=True)
    mcp.add_argument("--headless", action="store_true", help="run a Blender of its own, with no window")
    mcp.add_argument("--all-tools", action="store_true", help="list all everyday tools, not only the core")
    mcp.add_argument("--port", type=_port, help="which open Blender; with --headless, also serve HTTP there")
    mcp.add_argument("--bridge-port", type=_port, metavar="PORT", help="with --headless, serve existing bridges there")
    mcp.add_argument(
        "--allow-path",
        type=_path,
        action="append",
        default=[],
        metavar="PATH",
        help="with --headless, let tools use it",
    )
    mcp.add_argument("--host-in", type=_path, help=argparse.SUPPRESS)

    build = command("build", "make the extension's zips")
    build.add_argument("--platform", action="append", choices=list(PLATFORMS), help="default: the four main ones")
    build.add_argument("--output", type=_path, default=_path("dist"), metavar="FOLDER")
    command("doctor", "say what is wrong with this set-up")
    return parser
