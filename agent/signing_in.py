"""Signing in and out, for the panel and for `axiom login`. Each returns the sentences that the user is shown."""

import asyncio
import threading
import webbrowser
from collections.abc import Callable

from ..core.network import is_loopback, require_access
from ..core.report import Json
from ..core.wire import ModelChoice
from ..providers.sign_in import chatgpt, openrouter
from .connecting import endpoint_without_key


async def sign_in(
    choice: Json, on_link: Callable[[str], None], *, is_another_account: bool, port: int = 0, opens_browser: bool = True
) -> str:
    def show_link(link: str) -> None:
        on_link(link)
        if opens_browser:  # With some browsers, `open` returns only when the browser is closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    endpoint = endpoint_without_key(chosen := ModelChoice(**choice))
    require_access(endpoint.address, endpoint.name, chosen.online)
    if endpoint.vendor.name == "chatgpt":
        return await chatgpt.sign_in(endpoint, port, show_link, is_another_account=is_another_account)
    return await openrouter.sign_in(endpoint, port, show_link)


async def sign_out(choice: Json) -> str:
    endpoint = endpoint_without_key(chosen := ModelChoice(**choice))
    if endpoint.vendor.name == "chatgpt":
        may_connect = chosen.online or is_loopback(endpoint.address)
        return await asyncio.to_thread(chatgpt.sign_out, endpoint, may_connect=may_connect)
    return await openrouter.sign_out(endpoint)
