"""`axiom login` and `axiom logout`."""

import asyncio
from argparse import Namespace
from dataclasses import replace

from ..agent import provider_check, signing_in
from ..core.errors import AxiomError
from ..core.report import Json
from ..core.settings import choose_provider, load_settings
from ..core.wire import ModelChoice
from ..providers import keys
from .output import DONE, Output

_NAMED_MODELS = 10


def login_command(options: Namespace, output: Output) -> int:
    keys.withhold_from_environment()
    choice = vars(ModelChoice.of(replace(load_settings(), provider=options.provider), online=True))
    if options.command == "logout":
        message = asyncio.run(signing_in.sign_out(choice))
        output.result({"status": "ok", "message": message}, message)
    else:
        asyncio.run(_log_in(choice, options, output))
    return DONE


async def _log_in(choice: Json, options: Namespace, output: Output) -> None:
    def on_link(link: str) -> None:
        output.note(f"Sign in with your browser at this address. Ctrl+C cancels.\n{link}")

    message = await signing_in.sign_in(
        choice, on_link, is_another_account=options.another_account, port=options.port, opens_browser=options.browser
    )
    choose_provider(options.provider)
    output.note(message)
    try:
        models = await provider_check.list_models(choice)
    except AxiomError as error:  # The sign-in stands all the same.
        models = []
        output.note(f"The models could not be listed: {error}")
    more = f" and {len(models) - _NAMED_MODELS} more" if len(models) > _NAMED_MODELS else ""
    listing = f"Models: {', '.join(models[:_NAMED_MODELS])}{more}" if models else ""
    output.result({"status": "ok", "message": message, "models": models}, listing)
