// Finds the cheapest of some models that is as good as today's, on a log or a spreadsheet.
//
//   node compare.js week.jsonl gpt-6-luna claude-haiku-5-5
//
// Set SWITCHPROOF_BASE_URL and SWITCHPROOF_API_KEY first. Running it again buys nothing twice.

import { Client } from "@switchproof/sdk";

const [file = "", ...candidates] = process.argv.slice(2);
const client = new Client();
const result = await client.compare(await client.scope(), file, { candidates, ceilingUsd: 5 });

console.error([...result.notices, ...result.remarks].join("\n"));
console.log(`${result.sentence}\n${result.url}`);
process.exitCode = result.winner ? 0 : 1;
