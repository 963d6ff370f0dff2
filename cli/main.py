"""The entry point of `axiom`. A command that needs Blender runs in a process of its own: see relay.py."""

import sys
from argparse import Namespace

from .dispatch import run_reporting_errors
from .output import Output
from .parser import make_parser
from .relay import run_in_blender


def main() -> None:
    options = make_parser().parse_args()  # Help and usage errors come before standard output is taken over.
    output = Output(sys.stderr.write) if _serves_mcp(options) else Output.taking_over_stdout()
    status = run_reporting_errors(_run, options, output)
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
        case "batch":
            from .batch_command import batch_command

            return batch_command(options, output)
        case "login" | "logout":
            from .login_command import login_command

            return login_command(options, output)
        case "build":
            from .setup_commands import build_command

            return build_command(options, output)
        case "open":
            from .setup_commands import open_command

            return open_command(options, output)
        case "doctor":
            from .setup_commands import doctor_command

            return doctor_command(options, output)
    return run_in_blender(options, sys.argv[1:], output)
