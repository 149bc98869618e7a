// Drives a gateway with the official Node packages, unchanged, in each of the three APIs.
// The packages read their base URLs and keys from the environment.

import assert from "node:assert/strict";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const SYSTEM = "Be brief.";
const GREETING = "Say hello in five words.";
const QUESTION = "What is the weather in Oslo?";
const RESULT = "Snow, -3 °C";
const PLACE = "Name a city.";
const TOO_LONG = "many words ".repeat(5000);
const OSLO = { city: "Oslo" };
const CITY = {
  type: "object",
  properties: { city: { type: "string", enum: ["Oslo"] } },
  required: ["city"],
  additionalProperties: false,
};

const user = (content) => [{ role: "user", content }];
const isRefused = (kind, call) =>
  assert.rejects(call, (error) => error instanceof kind && error.message.includes("rejected the request"));

async function chat() {
  const client = new OpenAI();
  const api = client.chat.completions;
  const given = { model: (await client.models.list()).data[0].id, max_completion_tokens: 64 };
  const greeting = { ...given, messages: [{ role: "system", content: SYSTEM }, ...user(GREETING)] };

  const plain = await api.create(greeting);
  assert.ok(plain.choices[0].message.content && plain.usage.prompt_tokens > 0);
  const pieces = [];
  const streamed = await api.stream(greeting).on("content", (piece) => pieces.push(piece)).finalContent();
  assert.ok(pieces.length > 1 && pieces.join("") === streamed);

  const tools = [{ type: "function", function: { name: "weather", parameters: CITY } }];
  const asking = { ...given, messages: user(QUESTION), tools, tool_choice: "required" };
  const called = await api.create(asking);
  const stream = api.stream({ ...asking, stream_options: { include_usage: true } });
  for (const reply of [called, await stream.finalChatCompletion()]) {
    const call = reply.choices[0].message.tool_calls[0].function;
    assert.deepEqual([call.name, JSON.parse(call.arguments)], ["weather", OSLO]);
    assert.ok(reply.usage.prompt_tokens > 0);
  }
  const { message } = called.choices[0];
  const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: RESULT };
  const messages = [...user(QUESTION), message, result];
  assert.ok((await api.create({ ...asking, messages, tool_choice: "none" })).choices[0].message.content);

  const format = { type: "json_schema", json_schema: { name: "place", schema: CITY, strict: true } };
  const parsed = await api.parse({ ...given, messages: user(PLACE), response_format: format });
  assert.deepEqual(parsed.choices[0].message.parsed, OSLO);
  await isRefused(OpenAI.BadRequestError, api.create({ ...given, messages: user(TOO_LONG) }));
}

async function responses() {
  const client = new OpenAI();
  const api = client.responses;
  const given = { model: (await client.models.list()).data[0].id, max_output_tokens: 64 };
  const greeting = { ...given, instructions: SYSTEM, input: GREETING };

  const plain = await api.create(greeting);
  assert.ok(plain.output_text && plain.usage.input_tokens > 0);
  const pieces = [];
  const stream = api.stream(greeting).on("response.output_text.delta", (event) => pieces.push(event.delta));
  const streamed = await stream.finalResponse();
  assert.ok(pieces.length > 1 && pieces.join("") === streamed.output[0].content[0].text);

  const tools = [{ type: "function", name: "weather", parameters: CITY, strict: true }];
  const asking = { ...given, input: user(QUESTION), tools, tool_choice: "required" };
  const called = await api.create(asking);
  for (const reply of [called, await api.stream(asking).finalResponse()]) {
    const call = reply.output.at(-1);
    assert.deepEqual([call.name, JSON.parse(call.arguments)], ["weather", OSLO]);
    assert.ok(reply.usage.input_tokens > 0);
  }
  const result = { type: "function_call_output", call_id: called.output.at(-1).call_id, output: RESULT };
  const input = [...user(QUESTION), ...called.output, result];
  assert.ok((await api.create({ ...asking, input, tool_choice: "none" })).output_text);

  const format = { type: "json_schema", name: "place", schema: CITY, strict: true };
  assert.deepEqual((await api.parse({ ...given, input: PLACE, text: { format } })).output_parsed, OSLO);
  await isRefused(OpenAI.BadRequestError, api.create({ ...given, input: TOO_LONG }));
}

async function messages() {
  const client = new Anthropic();
  const api = client.messages;
  const given = { model: (await client.models.list()).data[0].id, max_tokens: 64 };
  const greeting = { ...given, system: SYSTEM, messages: user(GREETING) };

  const plain = await api.create(greeting);
  assert.ok(plain.content[0].text && plain.usage.input_tokens > 0);
  const pieces = [];
  const streamed = await api.stream(greeting).on("text", (piece) => pieces.push(piece)).finalText();
  assert.ok(pieces.length > 1 && pieces.join("") === streamed);
  assert.ok((await api.countTokens({ model: given.model, messages: user(GREETING) })).input_tokens > 0);

  const tools = [{ name: "weather", input_schema: CITY }];
  const asking = { ...given, messages: user(QUESTION), tools, tool_choice: { type: "any" } };
  const called = await api.create(asking);
  for (const reply of [called, await api.stream(asking).finalMessage()]) {
    const call = reply.content.at(-1);
    assert.deepEqual([call.name, call.input, reply.stop_reason], ["weather", OSLO, "tool_use"]);
    assert.ok(reply.usage.input_tokens > 0);
  }
  const result = user([{ type: "tool_result", tool_use_id: called.content.at(-1).id, content: RESULT }]);
  const history = [...user(QUESTION), { role: "assistant", content: called.content }, ...result];
  assert.ok((await api.create({ ...asking, messages: history, tool_choice: { type: "none" } })).content[0].text);

  const format = { type: "json_schema", schema: CITY };
  const shaped = await api.create({ ...given, messages: user(PLACE), output_config: { format } });
  assert.deepEqual(JSON.parse(shaped.content[0].text), OSLO);
  await isRefused(Anthropic.BadRequestError, api.create({ ...given, messages: user(TOO_LONG) }));
}

for (const drive of [chat, responses, messages]) {
  await drive();
  console.log(`Node, ${drive.name}: plain, streamed, a tool loop, structured output and an error work`);
}
