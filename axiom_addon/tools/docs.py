"""Tools that search the API docs and the tool catalog. The searches run in the worker."""

from typing import Annotated, Any

from ...core.services import Services
from ..execution.call import current_call
from ..execution.registry import catalog, tool
from ..execution.schema import Between
from ..worker_link.connection import worker
from ..worker_link.docs import docs


@tool("reads", core=True, rare=("limit",))
def search_api_docs(query: Annotated[str, "in English"], limit: Annotated[int, Between(1, 50)] = 5) -> Any:
    """Search this Blender's Python API, and recipes. Names change between versions."""
    return docs.search(query, limit, wait=current_call().request.options.waits_for_docs)


@tool("reads", core=True)
def get_api_doc(symbol: Annotated[str, "such as bpy.types.Object.location"]) -> Any:
    """Get the reference for one exact name, or what this Blender has instead."""
    return docs.lookup(symbol, wait=current_call().request.options.waits_for_docs)


@tool("reads", core=True, rare=("limit",))
def find_tools(query: Annotated[str, "in English"], limit: Annotated[int, Between(1, 20)] = 3) -> Any:
    """Find more tools by what they do, with their schemas. Call them through run_batch."""
    return worker.ask(Services.find_tools, query=query, limit=limit, catalog=catalog())
