"""Holds requests that a provider received to the official packages' own parameter types.

It reads a JSON list of `[path, body]` from standard input. Pydantic would pass unknown members and leave iterables
unread, so the types are walked here.
"""

import functools
import json
import sys
import types
import typing
from typing import Any

from anthropic.types import message_count_tokens_params, message_create_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from typing_extensions import get_type_hints, is_typeddict

TYPES: dict[str, Any] = {
    "/v1/chat/completions": completion_create_params.CompletionCreateParams,
    "/v1/responses": response_create_params.ResponseCreateParams,
    "/v1/messages": message_create_params.MessageCreateParams,
    "/v1/messages/count_tokens": message_count_tokens_params.MessageCountTokensParams,
}


@functools.cache
def members(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def faults(value: Any, kind: Any, at: str) -> list[str]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    wrong = [f"{at}: {json.dumps(value)[:80]} is no {kind}"]
    if kind in (object, Any):
        return []
    if origin in (typing.Required, typing.Annotated):
        return faults(value, arguments[0], at)
    if origin in (typing.Union, types.UnionType):
        # The option that the value got furthest into says best what is wrong with it.
        options = (faults(value, option, at) for option in arguments)
        return min(options, key=lambda found: (any(fault.startswith(f"{at}:") for fault in found), len(found)))
    if origin is typing.Literal:
        return [] if value in arguments else wrong
    if is_typeddict(kind):
        return object_faults(value, members(kind), at) if isinstance(value, dict) else wrong
    if origin is dict:
        return object_faults(value, dict.fromkeys(value, arguments[1]), at) if isinstance(value, dict) else wrong
    if origin is not None:
        if not isinstance(value, list):
            return wrong
        return [fault for index, item in enumerate(value) for fault in faults(item, arguments[0], f"{at}[{index}]")]
    return [] if type(value) is kind or (kind, type(value)) == (float, int) else wrong


def object_faults(value: dict[str, Any], known: dict[str, Any], at: str) -> list[str]:
    required = [name for name, kind in known.items() if typing.get_origin(kind) is typing.Required]
    found = [f"{at}.{name} is missing" for name in required if name not in value]
    for name, member in value.items():
        found += faults(member, known[name], f"{at}.{name}") if name in known else [f"{at}.{name} is unknown"]
    return found


requests = json.load(sys.stdin)
found = {fault for path, body in requests for fault in faults(body, TYPES[path], path)}
if found or not requests:
    sys.exit("\n".join(sorted(found)) or "There were no requests to check.")
print(f"{len(requests)} requests meet the packages' types")
