"""Translates the protocols of Blender Lab's and the community's MCP add-ons: requests to calls, reports to answers."""

import math
from typing import Any

from ..core.report import Json
from .calls import Caller, Orders, OutsideCall

# Such clients connect anew for each request, and give no name, so they share one rate limit.
_CLIENT = "Bridge"


def error_answer(message: str) -> Json:
    return {"status": "error", "message": message}


async def answer(request: Json, caller: Caller) -> Json:
    async def call(tool: str, arguments: Any, protocol: Any = "community") -> Json:
        return await caller(OutsideCall(tool, arguments, _CLIENT, _CLIENT, protocol=protocol), lambda _: None, Orders())

    command, params = request.get("type"), {} if request.get("params") is None else request["params"]
    if command == "execute":
        if not isinstance(is_strict := request.get("strict_json", False), bool):
            return error_answer("strict_json must be true or false.")
        report = await call("execute_code", {"code": request.get("code")}, "lab_strict" if is_strict else "lab")
        result = {} if report["result"] is None else report["result"]
        return _from_report(report, {"status": "ok", "result": result}) | {"stdout": report["stdout"]}
    if not isinstance(command, str) or not isinstance(params, dict):
        return error_answer('A request needs "type", the name of a command, and may have "params", an object.')
    match command:
        case "execute_code":
            report = await call(command, params)
            result = {"executed": True, "result": report["stdout"], "value": report["result"]}
        case "get_scene_info":
            report = await call("get_scene", {})
            result = _scene_info(report["result"]) if report["result"] else report["result"]
        case "get_object_info":
            report = await call("get_object", {"object_name": params.get("name", params.get("object_name"))})
            result = _object_info(report["result"]) if report["result"] else report["result"]
        case _:
            result = (report := await call(command, params))["result"]
    return _from_report(report, {"status": "success", "result": result})


def _from_report(report: Json, success: Json) -> Json:
    if report["status"] != "ok":
        return error_answer("\n".join(filter(None, (report["traceback"], *report["hints"]))))
    warnings = [finding for finding in report["findings"] if finding["severity"] == "warning"]
    extras = {"findings": warnings, "hints": report["hints"], "pictures": report.get("pictures")}
    return success | {key: value for key, value in extras.items() if value}


def _scene_info(scene: Json) -> Json:
    """Adds the fields that clients of the community's add-on expect of a scene."""
    counts = {"object_count": sum(scene["counts"].values()), "materials_count": scene["material_count"]}
    return scene | {"name": scene["scene"], **counts}


def _object_info(item: Json) -> Json:
    """Adds the fields that clients of the community's add-on expect of an object, and converts angles to radians."""
    known = {"rotation": [angle and math.radians(angle) for angle in item["rotation"]]}
    known["materials"] = [material["name"] for material in item.get("materials", ())]
    if "bounds" in item:
        known["world_bounding_box"] = [item["bounds"]["min"], item["bounds"]["max"]]
    if "mesh" in item:
        known["mesh"] = item["mesh"] | {"polygons": item["mesh"]["faces"]}
    return item | known
