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

/** A model's name, or the name with its prompt, parameters, price or connection. */
export type Model = string | types.NamedModel;

/** Whatever is left out is proposed. */
export interface CompareOptions extends Pick<types.Preparation, "name" | "checks"> {
  candidates: Model[];
  ceilingUsd: number;
  baseline?: Model;
  judge?: Model;
  rule?: Partial<types.Rule>;
  maxCases?: number;
  importOptions?: types.TestCasesImportQuery;
  /** If the same comparison ended short before, buy the answers that are missing. */
  fillGaps?: boolean;
  timeoutMs?: number;
}

/** What `Client.compare` found, and the ids with which to read more. */
export type CompareResult = types.Launched & types.Conclusion;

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
    return readUntil(() => this.run(scope, comparison, run), hasEnded, timeoutMs);
  }

  /** Read a shortlist until it has ended. On a `TimeoutError` the shortlist itself goes on. */
  waitForShortlist(
    scope: ComparisonScope,
    comparison: string,
    shortlist: string,
    { timeoutMs = Infinity }: { timeoutMs?: number } = {},
  ): Promise<Envelope<types.Shortlist>> {
    return readUntil(() => this.shortlists.get(scope, comparison, shortlist), hasEnded, timeoutMs);
  }
}

function hasEnded({ state }: { state: string }): boolean {
  return !["queued", "arms_running", "scoring", "running"].includes(state);
}

/** Pauses for a tenth of the time so far, so that a short run is not kept waiting and a long one is read seldom. */
async function readUntil<T>(
  read: () => Promise<Envelope<T>>,
  isFinal: (data: T) => boolean,
  timeoutMs: number,
): Promise<Envelope<T>> {
  const started = performance.now();
  for (;;) {
    const answer = await read();
    if (isFinal(answer.data)) return answer;
    const waited = performance.now() - started;
    if (waited >= timeoutMs) {
      throw new DOMException(`It has not ended after ${timeoutMs} ms, and goes on without you.`, "TimeoutError");
    }
    await sleep(Math.min(Math.max(waited / 10, 25), 1000, timeoutMs - waited));
  }
}

type ScopeIds = [org: string, ws: string, app: string, gw: string, env: string];

class Releases extends ReleasesApi {
  /** Create a release, which changes no traffic. If no answer comes, list the releases before you try again. */
  create(
    ...given: [scope: ComparisonScope, body: types.NewRelease] | [...ScopeIds, body: types.NewRelease]
  ): Promise<Envelope<types.Release>> {
    if (given.length === 6) {
      const [org, ws, app, gw, env, body] = given;
      return this.create({ org, ws, app, gw, env }, body);
    }
    const [scope, body] = given;
    return this.transport.json({ method: "POST", path: scoped(scope)`/releases`, body });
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

  /**
   * Import a log or spreadsheet, try the candidates on it, and wait for the verdict.
   *
   * It spends `ceilingUsd` at most. Called again, after a crash or a timeout, it finds the same comparison and buys
   * nothing. `file` is a path, or the file's content.
   */
  async compare(scope: ComparisonScope, file: string | Blob, options: CompareOptions): Promise<CompareResult> {
    const { candidates, ceilingUsd, baseline, judge, maxCases, importOptions, fillGaps, timeoutMs, ...rest } = options;
    if (!Array.isArray(candidates)) throw new TypeError("Give the candidates as a list.");
    if (!Number.isFinite(ceilingUsd)) throw new TypeError("Give ceilingUsd as a number of dollars, like 2.5.");
    const [content, file_name] = typeof file === "string" ? await open(file) : [file];
    const { data: imported } = await this.testCases.import(scope, content, { file_name, ...importOptions });
    const preparation: types.Preparation = {
      ...rest,
      cases: imported.cases.map((added) => added.case_id),
      baseline: baseline === undefined ? undefined : named(baseline),
      candidates: candidates.map(named),
      judge: judge === undefined ? undefined : named(judge),
      // The server puts the comparison's own kind in place of this one.
      rule: rest.rule && { kind: "labeled", ...rest.rule },
      max_cases: maxCases,
      ceiling_micro_usd: Math.round(ceilingUsd * 1_000_000),
    };
    const { data: launched } = await this.comparisons.launch(scope, preparation, { fill_gaps: fillGaps });
    const { runs, shortlists } = this.comparisons;
    const read = () =>
      launched.run_id
        ? runs.conclusion(scope, launched.comparison_id, launched.run_id)
        : shortlists.conclusion(scope, launched.comparison_id, launched.shortlist_id ?? "");
    const { data: conclusion } = await readUntil(read, ({ outcome }) => outcome !== null, timeoutMs ?? Infinity);
    return { ...launched, ...conclusion, notices: [...imported.notices, ...launched.notices] };
  }
}

function named(model: Model): types.NamedModel {
  return typeof model === "string" ? { model } : model;
}

/** Node's modules are loaded only here, so that the rest of the client runs wherever `fetch` does. */
async function open(path: string): Promise<[content: Blob, name: string]> {
  const [fs, paths] = await Promise.all([import("node:fs"), import("node:path")]);
  // This names a file that is missing, which `openAsBlob` does not.
  await fs.promises.access(path);
  return [await fs.openAsBlob(path), paths.basename(path)];
}

function setting(given: string | undefined, name: string, variable: string): string {
  const value = (given ?? globalThis.process?.env[variable])?.trim();
  if (!value) throw new TypeError(`Pass ${name}, or set ${variable}.`);
  return value;
}
