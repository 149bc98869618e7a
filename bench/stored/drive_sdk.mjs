// Makes the call on each line of its input through the TypeScript SDK, and prints how many milliseconds it took.

import { createInterface } from "node:readline";

import { Client } from "../../sdk/ts/dist/index.js";

const client = new Client();
const scope = await client.scope();

function bind({ operation, scoped, ids, upload, body, query, key }) {
  if (operation === "comparisons.results.get") {
    const cohort = { from: query.cohort_from, to: query.cohort_to };
    return () => client.comparisons.results(scope, ...ids, { cohort });
  }
  if (operation === "releases.create") return () => client.releases.create(...Object.values(scope), body);
  const words = operation.replace(/_(.)/g, (_, letter) => letter.toUpperCase()).split(".");
  const method = words.pop();
  const resource = words.reduce((outer, word) => outer[word], client);
  const inputs = [upload && new Blob([upload]), body, key ? { idempotencyKey: key } : query].filter(Boolean);
  return () => resource[method](...(scoped ? [scope] : []), ...ids, ...inputs);
}

for await (const line of createInterface({ input: process.stdin })) {
  const call = bind(JSON.parse(line));
  const started = performance.now();
  await call();
  console.log(performance.now() - started);
}
