// Drives OPENAI_BASE_URL with the official Node package, unchanged. It makes four paid calls.

import assert from "node:assert/strict";

import OpenAI from "openai";
import { VERSION } from "openai/version";

const client = new OpenAI();
const { completions } = client.chat;
const model = (await client.models.list()).data[0].id;

const greeting = { model, messages: [{ role: "user", content: "Say hello in five words." }], max_tokens: 16 };
const plain = await completions.create(greeting);
assert.ok(plain.choices[0].message.content && plain.usage.prompt_tokens > 0);

let pieces = 0;
for await (const piece of await completions.create({ ...greeting, stream: true })) {
  if (piece.choices[0].delta.content) pieces += 1;
}
assert.ok(pieces > 1);

const parameters = {
  type: "object",
  properties: { city: { type: "string", enum: ["Oslo"] } },
  required: ["city"],
  additionalProperties: false,
};
const question = {
  model,
  messages: [{ role: "user", content: "What is the weather in Oslo?" }],
  tools: [{ type: "function", function: { name: "weather", parameters } }],
  tool_choice: "required",
  max_tokens: 64,
};
const called = await completions.create(question);
const stream = completions.stream({ ...question, stream_options: { include_usage: true } });
for (const reply of [called, await stream.finalChatCompletion()]) {
  const call = reply.choices[0].message.tool_calls[0].function;
  assert.deepEqual([call.name, JSON.parse(call.arguments)], ["weather", { city: "Oslo" }]);
  assert.ok(reply.usage.prompt_tokens > 0);
}

await assert.rejects(completions.create({ model, messages: [] }), OpenAI.BadRequestError);
console.log(`openai ${VERSION} for Node: plain, streamed and tool calls work`);
