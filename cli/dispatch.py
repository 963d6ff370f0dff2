"""Runs a parsed command. Both entry points use this: main.py, and relay_child.py inside Blender."""

from argparse import Namespace
from collections.abc import Callable

from ..core.errors import AxiomError
from .output import FAILED, Output

Command = Callable[[Namespace, Output], int]


def run_reporting_errors(command: Command, options: Namespace, output: Output) -> int:
    """Returns the command's exit status. An expected error is printed as a message, with no traceback."""
    output.as_json = options.json
    try:
        return command(options, output)
    except (AxiomError, OSError) as error:
        output.failure(str(error))
        if options.command == "mcp" and options.host_in:  # The MCP server passes this file's text on to its client.
            (options.host_in / "failure").write_text(str(error), encoding="utf-8")
    except KeyboardInterrupt:
        output.failure("Interrupted.")
    return FAILED


def run_with_bpy(options: Namespace, output: Output) -> int:
    """Runs one of the commands that need Blender. Their modules import bpy, so they are imported only here."""
    if options.only_saves:
        from .scene_commands import save_last_good_scene

        return save_last_good_scene(options, output)
    if options.command == "chat":
        from .chat_command import chat_command

        return chat_command(options, output)
    if options.command == "eval":
        from .eval_command import eval_command

        return eval_command(options, output)
    from . import scene_commands

    commands: dict[str, Command] = {
        "run": scene_commands.run_command,
        "call": scene_commands.call_command,
        "check": scene_commands.check_command,
        "search": scene_commands.search_command,
        "tools": scene_commands.tools_command,
        "mcp": scene_commands.mcp_host_command,
    }
    return commands[options.command](options, output)
