// The client: every generated operation, and the few calls that are written by hand.

import { Api, ComparisonsApi, ReleasesApi } from "./generated/api.js";
import type * as types from "./generated/types.js";
import { type ComparisonScope, type Envelope, Transport, scoped, sleep } from "./transport.js";

export interface ClientOptions {
  /** Left out, it is SWITCHPROOF_BASE_URL. */
  baseUrl?: string;
  /** A management key. Left out, it is SWITCHPROOF_API_KEY. */
  apiKey?: string;
  /** For one call: 150 seconds unless given. */
  timeoutMs?: number;
  fetch?: typeof fetch;
}

/** The live traffic, in a UTC window, over which to project a run's cost difference. */
export interface Cohort {
  from: string;
  to: string;
  release_id?: string | null;
  read_context?: types.ReadContext | null;
}

class Comparisons extends ComparisonsApi {
  /** Read a run's state, progress and spend. */
  run(scope: ComparisonScope, comparison: string, run: string): Promise<Envelope<types.Run>> {
    return this.runs.get(scope, comparison, run);
  }

  /** Read a run's outcome, gaps and cost. It calls no provider. */
  results(
    scope: ComparisonScope,
    comparison: string,
    run: string,
    { cohort }: { cohort?: Cohort } = {},
  ): Promise<Envelope<types.Results>> {
    const query: types.ComparisonsResultsGetQuery = {
      cohort_from: cohort?.from,
      cohort_to: cohort?.to,
      cohort_release_id: cohort?.release_id ?? undefined,
      cohort_read_context: JSON.stringify(cohort?.read_context ?? undefined),
    };
    const path = scoped(scope)`/comparisons/${comparison}/runs/${run}/results`;
    return this.transport.json({ method: "GET", path, query });
  }

  /** Read a run until it has ended. On a `TimeoutError` the run itself goes on. */
  wait(
    scope: ComparisonScope,
    comparison: string,
    run: string,
    { timeoutMs = Infinity }: { timeoutMs?: number } = {},
  ): Promise<Envelope<types.Run>> {
    return untilEnded(`Run ${run}`, () => this.run(scope, comparison, run), timeoutMs);
  }

  /** Read a shortlist until it has ended. On a `TimeoutError` the shortlist itself goes on. */
  waitForShortlist(
    scope: ComparisonScope,
    comparison: string,
    shortlist: string,
    { timeoutMs = Infinity }: { timeoutMs?: number } = {},
  ): Promise<Envelope<types.Shortlist>> {
    return untilEnded(`Shortlist ${shortlist}`, () => this.shortlists.get(scope, comparison, shortlist), timeoutMs);
  }
}

const GOING = ["queued", "arms_running", "scoring", "running"];

async function untilEnded<T extends { state: string }>(
  name: string,
  read: () => Promise<Envelope<T>>,
  timeoutMs: number,
): Promise<Envelope<T>> {
  const deadline = performance.now() + timeoutMs;
  for (let pause = 50; ; pause = Math.min(pause * 2, 1000)) {
    const answer = await read();
    if (!GOING.includes(answer.data.state)) return answer;
    const left = deadline - performance.now();
    if (left <= 0) throw new DOMException(`${name} is still ${answer.data.state}.`, "TimeoutError");
    await sleep(Math.min(pause, left));
  }
}

class Releases extends ReleasesApi {
  /** Create a release, which changes no traffic. If no answer comes, list the releases before you try again. */
  create(
    org: string,
    ws: string,
    app: string,
    gw: string,
    env: string,
    body: types.NewRelease,
  ): Promise<Envelope<types.Release>> {
    return this.transport.json({ method: "POST", path: scoped({ org, ws, app, gw, env })`/releases`, body });
  }
}

export class Client extends Api {
  override readonly comparisons = new Comparisons(this.transport);
  override readonly releases = new Releases(this.transport);

  constructor({ baseUrl, apiKey, timeoutMs = 150_000, fetch = globalThis.fetch }: ClientOptions = {}) {
    const url = setting(baseUrl, "baseUrl", "SWITCHPROOF_BASE_URL");
    super(new Transport(url, setting(apiKey, "apiKey", "SWITCHPROOF_API_KEY"), timeoutMs, fetch));
  }

  /** Ask which environment the key belongs to. */
  async scope(): Promise<ComparisonScope> {
    const { org, workspace, app, gateway, environment } = (await this.identity.get()).data.scope;
    return { org, ws: workspace, app, gw: gateway, env: environment };
  }
}

function setting(given: string | undefined, name: string, variable: string): string {
  const value = (given ?? globalThis.process?.env[variable])?.trim();
  if (!value) throw new TypeError(`Pass ${name}, or set ${variable}.`);
  return value;
}
