"""Drives OPENAI_BASE_URL with the official Python package, unchanged. It makes five paid calls."""

import json

import openai
from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolParam

GREETING: list[ChatCompletionMessageParam] = [{"role": "user", "content": "Say hello in five words."}]
QUESTION: list[ChatCompletionMessageParam] = [{"role": "user", "content": "What is the weather in Oslo?"}]
WEATHER: ChatCompletionToolParam = {
    "type": "function",
    "function": {
        "name": "weather",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "enum": ["Oslo"]}},
            "required": ["city"],
            "additionalProperties": False,
        },
    },
}

client = openai.OpenAI()
completions = client.chat.completions
model = client.models.list().data[0].id

plain = completions.create(model=model, messages=GREETING, max_tokens=16)
assert plain.choices[0].message.content and plain.usage and plain.usage.prompt_tokens > 0

pieces = completions.create(model=model, messages=GREETING, max_tokens=16, stream=True)
assert len([piece for piece in pieces if piece.choices[0].delta.content]) > 1

called = completions.create(model=model, messages=QUESTION, tools=[WEATHER], tool_choice="required", max_tokens=64)
with completions.stream(
    model=model,
    messages=QUESTION,
    tools=[WEATHER],
    tool_choice="required",
    max_tokens=64,
    stream_options={"include_usage": True},
) as stream:
    gathered = stream.get_final_completion()
for reply in (called, gathered):
    call = (reply.choices[0].message.tool_calls or [])[0]
    assert call.type == "function" and reply.usage
    assert (call.function.name, json.loads(call.function.arguments)) == ("weather", {"city": "Oslo"})

asked: ChatCompletionMessageParam = {
    "role": "assistant",
    "tool_calls": [
        {"id": call.id, "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    ],
}
result: ChatCompletionMessageParam = {"role": "tool", "tool_call_id": call.id, "content": "Snow, -3 °C"}
assert completions.create(model=model, messages=[*QUESTION, asked, result], tools=[WEATHER], max_tokens=48).usage

try:
    completions.create(model=model, messages=[])
except openai.BadRequestError as error:
    assert error.code == "invalid_request"
else:
    raise AssertionError("a request without messages was served")
print(f"openai {openai.__version__} for Python: plain, streamed and tool calls work")
