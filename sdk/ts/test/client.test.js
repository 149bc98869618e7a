import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Client, Refusal, Unanswered } from "@switchproof/sdk";

const scope = { org: "o", ws: "w", app: "a", gw: "g", env: "e" };
const environment = "/portal/api/v1/customer/v1/organizations/o/workspaces/w/applications/a/gateways/g/environments/e";
const lost = new TypeError("fetch failed");

/** A client that gets these answers in turn, and the requests that it sent. */
function scripted(...answers) {
  const sent = [];
  async function fetch(request) {
    const { pathname: path, searchParams } = new URL(request.url);
    const [headers, query] = [request.headers, searchParams].map((pairs) => Object.fromEntries(pairs));
    const answer = answers[sent.push({ path, query, headers, body: await request.text() }) - 1];
    if (answer instanceof Error) throw answer;
    return answer instanceof Response ? answer : Response.json({ data: answer });
  }
  return [new Client({ baseUrl: "http://switchproof.test/", apiKey: "secret", fetch }), sent];
}

function problem(type, status) {
  const headers = { "content-type": "application/problem+json" };
  return Response.json({ type, status, detail: "No.", request_id: "req_1" }, { status, headers });
}

test("a cohort becomes query parameters", async () => {
  const [client, sent] = scripted({ cost_state: "unavailable" });
  const cohort = { from: "2026-01-01T00:00:00+01:00", to: "t", release_id: null, read_context: { signature: "s" } };
  assert.equal((await client.comparisons.results(scope, "c", "r", { cohort })).data.cost ?? null, null);
  assert.equal(sent[0].path, `${environment}/comparisons/c/runs/r/results`);
  assert.deepEqual(sent[0].query, { cohort_from: cohort.from, cohort_to: "t", cohort_read_context: '{"signature":"s"}' });
});

test("the key is sent, and never printed", async () => {
  const [client, sent] = scripted({});
  await client.budget.get(scope);
  assert.equal(sent[0].headers.authorization, "Bearer secret");
  assert.doesNotMatch(inspect(client, { depth: null }), /secret/);
});

test("an id stays in its segment", async () => {
  const [client, sent] = scripted({});
  await client.comparisons.get(scope, "../releases?");
  assert.equal(sent[0].path, `${environment}/comparisons/..%2Freleases%3F`);
  assert.throws(() => client.comparisons.get(scope, ".."), TypeError);
});

test("a refusal is typed and not sent again", async () => {
  const [client, sent] = scripted(problem("comparison_not_found", 404));
  const refusal = await client.comparisons.run(scope, "c", "r").catch((error) => error);
  assert.ok(refusal instanceof Refusal);
  assert.deepEqual([refusal.code, refusal.status, sent.length], ["comparison_not_found", 404, 1]);
});

test("a start is sent again only with its key and body", async () => {
  const [client, sent] = scripted(lost, problem("storage_unavailable", 503), { run_id: "r" });
  const { data } = await client.comparisons.runs.start(scope, "c", { approved_epoch: 3 }, { idempotencyKey: "k" });
  assert.equal(data.run_id, "r");
  const resent = sent.map(({ headers, body }) => [headers["idempotency-key"], body]);
  assert.deepEqual(resent, Array(3).fill(["k", '{"approved_epoch":3}']));
});

test("a write with no key is sent once", async () => {
  const [client, sent] = scripted(lost, new Response("Bad gateway", { status: 502 }));
  await assert.rejects(client.connections.test(scope, "conn", { model: "m" }), Unanswered);
  await assert.rejects(client.releases.create("o", "w", "a", "g", "e", { draft_revision: 2 }), Unanswered);
  assert.deepEqual(sent.map(({ body }) => JSON.parse(body)), [{ model: "m" }, { draft_revision: 2 }]);
});

test("a release takes its scope whole or as five ids", async () => {
  const [client, sent] = scripted({}, {});
  await client.releases.create(scope, { draft_revision: 2 });
  await client.releases.create("o", "w", "a", "g", "e", { draft_revision: 2 });
  const seen = sent.map(({ path, body }) => [path, body]);
  assert.deepEqual(seen, Array(2).fill([`${environment}/releases`, '{"draft_revision":2}']));
});

test("a mistaken comparison sends nothing", async () => {
  const [client, sent] = scripted();
  const compare = (file, mistake) => client.compare(scope, file, { candidates: ["small"], ceilingUsd: 1, ...mistake });
  await assert.rejects(compare(new Blob(), { candidates: "small" }), /as a list/);
  await assert.rejects(compare(new Blob(), { ceilingUsd: undefined }), /ceilingUsd/);
  await assert.rejects(compare("absent.csv"), /absent\.csv/);
  assert.deepEqual(sent, []);
});

test("paging follows the cursor and keeps the filter", async () => {
  const [client, sent] = scripted({ items: [1, 2], next_cursor: 2 }, { items: [3], next_cursor: null });
  const items = [];
  for await (const item of client.testCases.listAll(scope, { critical: true })) items.push(item);
  assert.deepEqual(items, [1, 2, 3]);
  assert.deepEqual(sent[1].query, { critical: "true", cursor: "2" });
});

test("waiting ends with the run or at its timeout", async () => {
  const queued = { state: "queued", terminal_state: null };
  const [client] = scripted(queued, queued, { state: "partial", terminal_state: "partial" });
  await assert.rejects(client.comparisons.wait(scope, "c", "r", { timeoutMs: 0 }), { name: "TimeoutError" });
  assert.equal((await client.comparisons.wait(scope, "c", "r")).data.state, "partial");
});
