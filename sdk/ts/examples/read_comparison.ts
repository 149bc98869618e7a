// Prints a run's evidence as JSON. It only reads.
//
// Set SWITCHPROOF_BASE_URL, SWITCHPROOF_API_KEY, SWITCHPROOF_COMPARISON and SWITCHPROOF_RUN. To project the cost
// difference over live traffic, set SWITCHPROOF_FROM and SWITCHPROOF_TO too, and perhaps SWITCHPROOF_RELEASE.

import { Client, type Cohort } from "@switchproof/sdk";

function cohort(): Cohort | undefined {
  const { SWITCHPROOF_FROM: from, SWITCHPROOF_TO: to, SWITCHPROOF_RELEASE: release } = process.env;
  if (from && to) return { from, to, release_id: release || null };
  if (from || to || release) throw new Error("A projection needs both SWITCHPROOF_FROM and SWITCHPROOF_TO.");
  return undefined;
}

async function read(client: Client, comparison: string, run: string): Promise<object> {
  const scope = await client.scope();
  const status = (await client.comparisons.run(scope, comparison, run)).data;
  const progress = { state: status.state, observed_spend: status.observed_spend ?? null };
  if (!status.terminal_state) return progress;
  const results = (await client.comparisons.results(scope, comparison, run, { cohort: cohort() })).data;
  return {
    ...progress,
    outcome: results.outcome,
    case_count: results.case_count,
    pass_count: results.pass_count,
    baseline_pass_count: results.baseline_pass_count,
    unknown_count: results.unknown_count,
    gaps: results.gaps,
    cost_state: results.cost_state,
    cost_reason: results.cost_reason ?? null,
    cost: results.cost ?? null,
    cohort_projection: results.cohort_projection ?? null,
  };
}

try {
  const { SWITCHPROOF_COMPARISON: comparison, SWITCHPROOF_RUN: run } = process.env;
  if (!comparison || !run) throw new Error("Set SWITCHPROOF_COMPARISON and SWITCHPROOF_RUN.");
  console.log(JSON.stringify(await read(new Client(), comparison, run), null, 2));
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
}
