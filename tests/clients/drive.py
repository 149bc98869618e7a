"""Drives a gateway with the official Python packages, unchanged, in each of the three APIs.

The packages read their base URLs and keys from the environment. Replies are held to the packages' own types.
"""

import json
from collections.abc import Callable
from typing import Any, Literal

import anthropic
import openai
import pydantic

SYSTEM = "Be brief."
GREETING = "Say hello in five words."
QUESTION = "What is the weather in Oslo?"
RESULT = "Snow, -3 °C"
PLACE = "Name a city."
TOO_LONG = "many words " * 5000
CITY: dict[str, Any] = {
    "type": "object",
    "properties": {"city": {"type": "string", "enum": ["Oslo"]}},
    "required": ["city"],
    "additionalProperties": False,
}


class Place(pydantic.BaseModel):
    city: Literal["Oslo"]


def user(text: str) -> list[Any]:
    return [{"role": "user", "content": text}]


def is_refused(kind: type[Exception], call: Callable[[], object]) -> None:
    try:
        call()
    except kind as error:
        assert "rejected the request" in str(error), error
    else:
        raise AssertionError("a prompt that is too long was served")


def chat() -> None:
    client = openai.OpenAI(_strict_response_validation=True)
    api, given = client.chat.completions, {"model": client.models.list().data[0].id, "max_completion_tokens": 64}
    greeting = [{"role": "system", "content": SYSTEM}, *user(GREETING)]

    plain = api.create(messages=greeting, **given)
    assert plain.choices[0].message.content and plain.usage and plain.usage.prompt_tokens > 0
    pieces = api.create(messages=greeting, stream=True, **given)
    assert len([piece for piece in pieces if piece.choices[0].delta.content]) > 1

    tools: Any = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
    asking = {"messages": user(QUESTION), "tools": tools, "tool_choice": "required", **given}
    with api.stream(stream_options={"include_usage": True}, **asking) as stream:
        gathered = stream.get_final_completion()
    for reply in (gathered, api.create(**asking)):
        message = reply.choices[0].message
        call = message.tool_calls[0]
        assert (call.function.name, json.loads(call.function.arguments)) == ("weather", {"city": "Oslo"})
        assert reply.choices[0].finish_reason == "tool_calls" and reply.usage
    history = [*user(QUESTION), message, {"role": "tool", "tool_call_id": call.id, "content": RESULT}]
    assert api.create(messages=history, tools=tools, tool_choice="none", **given).choices[0].message.content

    assert api.parse(messages=user(PLACE), response_format=Place, **given).choices[0].message.parsed == Place(
        city="Oslo"
    )
    is_refused(openai.BadRequestError, lambda: api.create(messages=user(TOO_LONG), **given))


def responses() -> None:
    client = openai.OpenAI(_strict_response_validation=True)
    api, given = client.responses, {"model": client.models.list().data[0].id, "max_output_tokens": 64}

    plain = api.create(instructions=SYSTEM, input=GREETING, **given)
    assert plain.output_text and plain.usage and plain.usage.input_tokens > 0
    with api.stream(instructions=SYSTEM, input=GREETING, **given) as stream:
        pieces = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert len(pieces) > 1 and "".join(pieces) == stream.get_final_response().output_text

    tools: Any = [{"type": "function", "name": "weather", "parameters": CITY, "strict": True}]
    asking = {"input": user(QUESTION), "tools": tools, "tool_choice": "required", **given}
    with api.stream(**asking) as stream:
        gathered = stream.get_final_response()
    for reply in (gathered, api.create(**asking)):
        call = reply.output[-1]
        assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"}) and reply.usage
    history = [
        *user(QUESTION),
        *reply.output,
        {"type": "function_call_output", "call_id": call.call_id, "output": RESULT},
    ]
    assert api.create(input=history, tools=tools, tool_choice="none", **given).output_text

    assert api.parse(input=PLACE, text_format=Place, **given).output_parsed == Place(city="Oslo")
    is_refused(openai.BadRequestError, lambda: api.create(input=TOO_LONG, **given))


def messages() -> None:
    client = anthropic.Anthropic(_strict_response_validation=True)
    api, given = client.messages, {"model": client.models.list().data[0].id, "max_tokens": 64}

    plain = api.create(system=SYSTEM, messages=user(GREETING), **given)
    assert plain.content[0].text and plain.usage.input_tokens > 0 and plain._request_id
    with api.stream(system=SYSTEM, messages=user(GREETING), **given) as stream:
        pieces = list(stream.text_stream)
        assert len(pieces) > 1 and "".join(pieces) == stream.get_final_text()
    assert api.count_tokens(model=given["model"], messages=user(GREETING)).input_tokens > 0

    tools: Any = [{"name": "weather", "input_schema": CITY}]
    asking = {"messages": user(QUESTION), "tools": tools, "tool_choice": {"type": "any"}, **given}
    with api.stream(**asking) as stream:
        gathered = stream.get_final_message()
    for reply in (gathered, api.create(**asking)):
        call = reply.content[-1]
        assert (call.name, call.input, reply.stop_reason) == ("weather", {"city": "Oslo"}, "tool_use")
        assert reply.usage.input_tokens > 0
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": RESULT}]}
    history = [*user(QUESTION), {"role": "assistant", "content": reply.content}, result]
    assert api.create(messages=history, tools=tools, tool_choice={"type": "none"}, **given).content[0].text

    assert api.parse(messages=user(PLACE), output_format=Place, **given).parsed_output == Place(city="Oslo")
    is_refused(anthropic.BadRequestError, lambda: api.create(messages=user(TOO_LONG), **given))


for drive in (chat, responses, messages):
    drive()
    print(f"Python, {drive.__name__}: plain, streamed, a tool loop, structured output and an error work")
