"""The whole action behind a permission request, which only the tool call that raised it has."""

import json
from typing import Any

from msgspec.structs import replace

from ..state.model import SHELLS, Request


def with_its_call(request: Request, tool: str, arguments: Any) -> Request:
    if tool in SHELLS and isinstance(arguments, dict) and isinstance(command := arguments.get("command"), str):
        folder = arguments.get("workdir")
        text = command if request.permission in SHELLS else request.text
        return replace(request, tool=tool, text=text, action=f"# in {folder}\n{command}" if folder else command)
    if tool in SHELLS or not isinstance(arguments, dict):
        return request
    return replace(request, tool=tool, action=json.dumps(arguments, ensure_ascii=False))
