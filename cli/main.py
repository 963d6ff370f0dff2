"""The entry point of `axiom`. It decides whether a command runs in this Python or in the Blender application."""

import importlib.util
import sys
from argparse import Namespace

from .dispatch import run_reporting_errors, run_with_bpy
from .output import Output
from .parser import make_parser
from .relay import run_in_application


def main() -> None:
    options = make_parser().parse_args()  # Help and usage errors come before standard output is taken over.
    output = Output(sys.stderr.write) if _serves_mcp(options) else Output.taking_over_stdout()
    status = run_reporting_errors(_run, options, output)
    if "bpy" in sys.modules:
        from ..axiom_addon.session.headless import exit_process

        exit_process(status)
    sys.exit(status)


def launched(spec: dict[str, list[str]]) -> None:
    """Runs the child process of `axiom mcp --headless`. core/launch.py calls this."""
    sys.argv[1:] = spec["arguments"]
    main()


def _serves_mcp(options: Namespace) -> bool:
    """Whether standard output carries MCP. With --host-in, this process is the server's Blender instead."""
    return options.command == "mcp" and not options.host_in


def _run(options: Namespace, output: Output) -> int:
    # Each command is imported only when it runs, so that no command waits for another's packages.
    match options.command:
        case "mcp" if _serves_mcp(options):
            from .mcp_command import mcp_command

            return mcp_command(options, sys.argv[1:])
        case "build":
            from .setup_commands import build_command

            return build_command(options, output)
        case "open":
            from .setup_commands import open_command

            return open_command(options, output)
        case "doctor":
            from .setup_commands import doctor_command

            return doctor_command(options, output)
    if options.blender or not _can_import_bpy(output):
        return run_in_application(options.blender, sys.argv[1:], output)
    return run_with_bpy(options, output)


def _can_import_bpy(output: Output) -> bool:
    if importlib.util.find_spec("bpy") is None:
        return False
    try:
        importlib.import_module("bpy")
    except ImportError as error:
        output.note(f"The bpy module does not load ({error}). Install that system library, or Blender.")
        return False
    return True
