// Written by sdk/generate. Do not edit.

import { type ComparisonScope, type Envelope, type Transport, paginate, scoped } from "../transport.js";
import type * as types from "./types.js";

export class IdentityApi {
  constructor(protected readonly transport: Transport) {}

  /** Describe the calling key. Gives the scope that it belongs to and the permissions that it holds now. */
  get(): Promise<Envelope<types.Identity>> {
    return this.transport.json({ method: "GET", path: "/portal/api/v1/customer/v1/identity" });
  }
}

export class ArchiveApi {
  constructor(protected readonly transport: Transport) {}

  /** List the archived comparisons, connections, datasets, definitions and drafts. */
  list(scope: ComparisonScope, query: types.ArchiveListQuery = {}): Promise<Envelope<types.ArchiveListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/archive`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.ArchiveListQuery = {}): AsyncGenerator<types.ArchiveEntry> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }
}

export class AuditApi {
  constructor(protected readonly transport: Transport) {}

  /** List the audit log's events. The newest comes first, so give `before` to page through a busy log. */
  list(scope: ComparisonScope, query: types.AuditListQuery = {}): Promise<Envelope<types.AuditListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/audit-events`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.AuditListQuery = {}): AsyncGenerator<types.AuditEvent> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Export the events that match as CSV, up to 100,000. The export is itself logged. */
  export(scope: ComparisonScope, query: types.AuditExportQuery = {}): Promise<Blob> {
    return this.transport.download({ method: "GET", path: scoped(scope)`/audit-events/export`, query });
  }
}

export class BudgetApi {
  constructor(protected readonly transport: Transport) {}

  /** Read what the budget has left today and this month. */
  get(scope: ComparisonScope): Promise<Envelope<types.Budget>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/budget` });
  }

  /** Set the budget's limits. They bound comparisons, trials and judge controls, and never live traffic. */
  set(scope: ComparisonScope, body: types.BudgetLimits): Promise<Envelope<types.Budget>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/budget`, body });
  }
}

export class CapturesCasesApi {
  constructor(protected readonly transport: Transport) {}

  /** Make test cases of captured requests. Each keeps its served answer, which is no answer key unless asked. */
  create(scope: ComparisonScope, body: types.CapturePick): Promise<Envelope<types.Added>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/captures/cases`, body });
  }
}

export class CapturesRetentionApi {
  constructor(protected readonly transport: Transport) {}

  /** Read the settings of capture. Also gives how much is stored, and how many requests were dropped. */
  get(scope: ComparisonScope): Promise<Envelope<types.CaptureStatus>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/captures/retention` });
  }

  /** Turn capture on or off. Turning it off deletes what was captured. */
  set(scope: ComparisonScope, body: types.CaptureRetention): Promise<Envelope<types.CaptureRetention>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/captures/retention`, body });
  }
}

export class CapturesApi {
  readonly cases: CapturesCasesApi;
  readonly retention: CapturesRetentionApi;
  constructor(protected readonly transport: Transport) {
    this.cases = new CapturesCasesApi(transport);
    this.retention = new CapturesRetentionApi(transport);
  }

  /** List captured live requests, newest first. Needs content.read. */
  list(scope: ComparisonScope, query: types.CapturesListQuery = {}): Promise<Envelope<types.CapturesListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/captures`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.CapturesListQuery = {}): AsyncGenerator<types.CapturedRequest> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }
}

export class ComparisonDefinitionsRunsApi {
  constructor(protected readonly transport: Transport) {}

  /** List the runs that a definition started, newest first. */
  list(scope: ComparisonScope, definitionId: string, query: types.ComparisonDefinitionsRunsListQuery = {}): Promise<Envelope<types.ComparisonDefinitionsRunsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparison-definitions/${definitionId}/runs`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, definitionId: string, query: types.ComparisonDefinitionsRunsListQuery = {}): AsyncGenerator<types.Run> {
    return paginate((cursor) => this.list(scope, definitionId, { ...query, cursor }), query.cursor);
  }

  /** Start the plan that was approved. It spends money, and needs a signed-in session. */
  start(scope: ComparisonScope, definitionId: string, body: types.DefinitionStart): Promise<Envelope<types.Run>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparison-definitions/${definitionId}/runs`, body });
  }

  /** Plan a definition's run. It writes nothing and calls nobody, and needs a signed-in session. */
  preflight(scope: ComparisonScope, definitionId: string, body: types.DefinitionPlanRequest): Promise<Envelope<types.DefinitionPreflight>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparison-definitions/${definitionId}/runs/preflight`, body });
  }
}

export class ComparisonDefinitionsVersionsApi {
  constructor(protected readonly transport: Transport) {}

  /** Publish a definition's next version. */
  create(scope: ComparisonScope, definitionId: string, body: types.NewDefinitionVersion): Promise<Envelope<types.DefinitionDetail>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparison-definitions/${definitionId}/versions`, body });
  }

  /** Read one version of a definition. */
  get(scope: ComparisonScope, definitionId: string, ver: number, query: types.ComparisonDefinitionsVersionsGetQuery = {}): Promise<Envelope<types.DefinitionDetail>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparison-definitions/${definitionId}/versions/${ver}`, query });
  }
}

export class ComparisonDefinitionsApi {
  readonly runs: ComparisonDefinitionsRunsApi;
  readonly versions: ComparisonDefinitionsVersionsApi;
  constructor(protected readonly transport: Transport) {
    this.runs = new ComparisonDefinitionsRunsApi(transport);
    this.versions = new ComparisonDefinitionsVersionsApi(transport);
  }

  /** List definitions, each at its current version. */
  list(scope: ComparisonScope, query: types.ComparisonDefinitionsListQuery = {}): Promise<Envelope<types.ComparisonDefinitionsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparison-definitions`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.ComparisonDefinitionsListQuery = {}): AsyncGenerator<types.Definition> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Save a definition. It publishes a dataset version as the sample of a new comparison, and is free. */
  create(scope: ComparisonScope, body: types.NewDefinition): Promise<Envelope<types.DefinitionDetail>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparison-definitions`, body });
  }

  /** Read a definition's current version. */
  get(scope: ComparisonScope, definitionId: string, query: types.ComparisonDefinitionsGetQuery = {}): Promise<Envelope<types.DefinitionDetail>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparison-definitions/${definitionId}`, query });
  }

  /** Rename a definition, archive it, or put it back. Its versions and runs stay as they are. */
  change(scope: ComparisonScope, definitionId: string, body: types.FilingChange): Promise<Envelope<types.DefinitionDetail>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparison-definitions/${definitionId}/change`, body });
  }
}

export class ComparisonsRunsApi {
  constructor(protected readonly transport: Transport) {}

  /** List a comparison's runs. The newest comes first. */
  list(scope: ComparisonScope, comparisonId: string, query: types.ComparisonsRunsListQuery = {}): Promise<Envelope<types.ComparisonsRunsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, comparisonId: string, query: types.ComparisonsRunsListQuery = {}): AsyncGenerator<types.Run> {
    return paginate((cursor) => this.list(scope, comparisonId, { ...query, cursor }), query.cursor);
  }

  /** Start a run. This spends money. The same key with the same plan answers with the same run, and another key buys another run. */
  start(scope: ComparisonScope, comparisonId: string, body: types.ApprovedPlanRequest, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.Run>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs`, body, idempotencyKey });
  }

  /** Check a plan. It counts the calls and the most that they can cost, writes nothing and calls nobody. A blocked plan is refused with its first blocker, and the rest are in the problem's `others`. */
  preflight(scope: ComparisonScope, comparisonId: string, body: types.PlanRequest): Promise<Envelope<types.Preflight>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/preflight`, body });
  }

  /** Read a run. It gives the pinned plan, the progress and the spend so far. */
  get(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.Run>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}` });
  }

  /** Cancel a run. Calls in flight finish and are kept with their cost. An ended run stays as it is. */
  cancel(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.Run>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/cancel` });
  }

  /** Set candidates side by side. These are the ended runs with this run's sample version and scorer. */
  candidates(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.Candidates>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/candidates` });
  }

  /** Read what a run comes to, in words. */
  conclusion(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.Conclusion>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/conclusion` });
  }

  /** Add cases to a run. This publishes its sample with further cases drawn at random, and answers with a plan that carries the run's answers over and buys only the new ones. It calls no provider. */
  addCases(scope: ComparisonScope, comparisonId: string, runId: string, body: types.MoreCases): Promise<Envelope<types.PlanRequest>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/more-cases`, body });
  }

  /** Get a plan that reuses this run's answers. Start it to fill gaps, or give it another candidate. */
  nextPlan(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.PlanRequest>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/next-plan` });
  }

  /** Get a plan that grades this run's answers again. It ignores their formatting. */
  regradePlan(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.PlanRequest>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/regrade-plan` });
  }
}

export class ComparisonsBlindApi {
  constructor(protected readonly transport: Transport) {}

  /** List the cases that await a blind verdict. Critical ones come first, and none lacks an answer. While an audit is open, only its cases are listed. */
  list(scope: ComparisonScope, comparisonId: string, runId: string, query: types.ComparisonsBlindListQuery = {}): Promise<Envelope<types.ComparisonsBlindListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/blind-cases`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, comparisonId: string, runId: string, query: types.ComparisonsBlindListQuery = {}): AsyncGenerator<types.SampledCase> {
    return paginate((cursor) => this.list(scope, comparisonId, runId, { ...query, cursor }), query.cursor);
  }

  /** Read a case blind. Its answers stand on shuffled sides, and whose they are and the machine's verdicts are withheld until a person has graded both. */
  get(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number): Promise<Envelope<types.BlindCase>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/blind-cases/${ordinal}` });
  }

  /** Record a blind verdict on one side of a case. The second side's verdict reveals the case. */
  review(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number, body: types.NewBlindReview): Promise<Envelope<types.BlindCase>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/blind-cases/${ordinal}`, body });
  }

  /** Say which side of a case is better. It grades both sides and reveals the case. This is how an audit is done, and how a pairwise run is reviewed. */
  prefer(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number, body: types.NewPreference): Promise<Envelope<types.BlindCase>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/blind-cases/${ordinal}/preference`, body });
  }
}

export class ComparisonsCasesApi {
  constructor(protected readonly transport: Transport) {}

  /** Read one case of a run in full. It holds the source, the answer key and both sides' answers. */
  get(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number): Promise<Envelope<types.CaseEvidence>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/cases/${ordinal}` });
  }
}

export class ComparisonsAskAgainApi {
  constructor(protected readonly transport: Transport) {}

  /** Read what came of asking a case again. It pools every time that the case was. */
  get(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number): Promise<Envelope<types.AskedAgain>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/cases/${ordinal}/ask-again` });
  }

  /** Ask a case five more times on each side. This makes paid calls, grades them by the run's scorer, and answers when they end. The run's outcome does not change. */
  run(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number, body: types.ApprovedAskAgain, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.AskedAgain>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/cases/${ordinal}/ask-again`, body, idempotencyKey });
  }

  /** Price asking a case again. This calls nobody. */
  preflight(scope: ComparisonScope, comparisonId: string, runId: string, ordinal: number): Promise<Envelope<types.Quote>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/cases/${ordinal}/ask-again/preflight` });
  }
}

export class ComparisonsDecisionsApi {
  constructor(protected readonly transport: Transport) {}

  /** List a run's decisions. The newest comes first. */
  list(scope: ComparisonScope, comparisonId: string, runId: string, query: types.ComparisonsDecisionsListQuery = {}): Promise<Envelope<types.ComparisonsDecisionsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/decisions`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, comparisonId: string, runId: string, query: types.ComparisonsDecisionsListQuery = {}): AsyncGenerator<types.Decision> {
    return paginate((cursor) => this.list(scope, comparisonId, runId, { ...query, cursor }), query.cursor);
  }

  /** Record a decision. It deploys nothing: a release cites it. */
  create(scope: ComparisonScope, comparisonId: string, runId: string, body: types.NewDecision): Promise<Envelope<types.DecisionAnswer>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/decisions`, body });
  }

  /** Read a decision. */
  get(scope: ComparisonScope, comparisonId: string, runId: string, decisionId: string): Promise<Envelope<types.DecisionAnswer>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/decisions/${decisionId}` });
  }
}

export class ComparisonsExportsApi {
  constructor(protected readonly transport: Transport) {}

  /** Export an ended run. The file is cells.csv, report.html or bundle.json. It leaves out what the caller may not see, and is audited if it holds content. */
  get(scope: ComparisonScope, comparisonId: string, runId: string, file: string): Promise<Blob> {
    return this.transport.download({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/export/${file}` });
  }
}

export class ComparisonsPlantedFaultsApi {
  constructor(protected readonly transport: Transport) {}

  /** List the faults that were planted for a run's judge. Each comes with what the judge made of it. */
  list(scope: ComparisonScope, comparisonId: string, runId: string): Promise<Envelope<types.PlantedFaults>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/planted-faults` });
  }
}

export class ComparisonsVerdictsApi {
  constructor(protected readonly transport: Transport) {}

  /** List a run's answers. Each has the verdict that counts and every one before it. */
  list(scope: ComparisonScope, comparisonId: string, runId: string, query: types.ComparisonsVerdictsListQuery = {}): Promise<Envelope<types.Verdicts>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/verdicts`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, comparisonId: string, runId: string, query: types.ComparisonsVerdictsListQuery = {}): AsyncGenerator<types.CellVerdict> {
    return paginate((cursor) => this.list(scope, comparisonId, runId, { ...query, cursor }), query.cursor);
  }

  /** Record a person's verdict on one answer. It is added after the earlier ones, which stay readable. */
  review(scope: ComparisonScope, comparisonId: string, runId: string, body: types.NewReview): Promise<Envelope<types.CellVerdict>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/runs/${runId}/verdicts`, body });
  }
}

export class ComparisonsSamplesApi {
  constructor(protected readonly transport: Transport) {}

  /** List a comparison's sample versions. The newest comes first. */
  list(scope: ComparisonScope, comparisonId: string, query: types.ComparisonsSamplesListQuery = {}): Promise<Envelope<types.ComparisonsSamplesListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/samples`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, comparisonId: string, query: types.ComparisonsSamplesListQuery = {}): AsyncGenerator<types.SampleVersion> {
    return paginate((cursor) => this.list(scope, comparisonId, { ...query, cursor }), query.cursor);
  }

  /** Publish a sample. The same selection, in any order, answers with the version that holds it. */
  publish(scope: ComparisonScope, comparisonId: string, body: types.NewSample): Promise<Envelope<types.SampleVersion>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/samples`, body });
  }

  /** Read a sample version. Its cases come a page at a time. */
  get(scope: ComparisonScope, comparisonId: string, ver: number, query: types.ComparisonsSamplesGetQuery = {}): Promise<Envelope<types.SampleSet>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/samples/${ver}`, query });
  }
}

export class ComparisonsShortlistsApi {
  constructor(protected readonly transport: Transport) {}

  /** List a comparison's shortlists. The newest comes first. */
  list(scope: ComparisonScope, comparisonId: string, query: types.ComparisonsShortlistsListQuery = {}): Promise<Envelope<types.ComparisonsShortlistsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/shortlists`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, comparisonId: string, query: types.ComparisonsShortlistsListQuery = {}): AsyncGenerator<types.Shortlist> {
    return paginate((cursor) => this.list(scope, comparisonId, { ...query, cursor }), query.cursor);
  }

  /** Start a shortlist. This spends money. A pilot measures each candidate's cost, and they are then tried from the cheapest up until one meets the bar. The same key with the same request answers with the same shortlist. */
  start(scope: ComparisonScope, comparisonId: string, body: types.ApprovedShortlistRequest, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.Shortlist>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/shortlists`, body, idempotencyKey });
  }

  /** Check a shortlist. It gives each candidate's plan and the most that they can cost together, writes nothing and calls nobody. */
  preflight(scope: ComparisonScope, comparisonId: string, body: types.ShortlistRequest): Promise<Envelope<types.ShortlistPreflight>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/shortlists/preflight`, body });
  }

  /** Read a shortlist. It gives the winner, where each candidate stands, and the spend so far. */
  get(scope: ComparisonScope, comparisonId: string, shortlistId: string): Promise<Envelope<types.Shortlist>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/shortlists/${shortlistId}` });
  }

  /** Cancel a shortlist. Calls in flight finish and are kept with their cost. */
  cancel(scope: ComparisonScope, comparisonId: string, shortlistId: string): Promise<Envelope<types.Shortlist>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/shortlists/${shortlistId}/cancel` });
  }

  /** Read what a shortlist comes to, in words. */
  conclusion(scope: ComparisonScope, comparisonId: string, shortlistId: string): Promise<Envelope<types.Conclusion>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/shortlists/${shortlistId}/conclusion` });
  }

  /** Read a shortlist with each candidate's results. */
  results(scope: ComparisonScope, comparisonId: string, shortlistId: string): Promise<Envelope<types.Shortlist>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/shortlists/${shortlistId}/results` });
  }

  /** Continue a shortlist that has ended. This spends money, under the same ceiling unless you give another. With a winner it tries the rest of the candidates, and otherwise it goes on to one. */
  resume(scope: ComparisonScope, comparisonId: string, shortlistId: string, body: types.ContinueShortlist): Promise<Envelope<types.Shortlist>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/${comparisonId}/shortlists/${shortlistId}/resume`, body });
  }
}

export class ComparisonsApi {
  readonly runs: ComparisonsRunsApi;
  readonly blind: ComparisonsBlindApi;
  readonly cases: ComparisonsCasesApi;
  readonly askAgain: ComparisonsAskAgainApi;
  readonly decisions: ComparisonsDecisionsApi;
  readonly exports: ComparisonsExportsApi;
  readonly plantedFaults: ComparisonsPlantedFaultsApi;
  readonly verdicts: ComparisonsVerdictsApi;
  readonly samples: ComparisonsSamplesApi;
  readonly shortlists: ComparisonsShortlistsApi;
  constructor(protected readonly transport: Transport) {
    this.runs = new ComparisonsRunsApi(transport);
    this.blind = new ComparisonsBlindApi(transport);
    this.cases = new ComparisonsCasesApi(transport);
    this.askAgain = new ComparisonsAskAgainApi(transport);
    this.decisions = new ComparisonsDecisionsApi(transport);
    this.exports = new ComparisonsExportsApi(transport);
    this.plantedFaults = new ComparisonsPlantedFaultsApi(transport);
    this.verdicts = new ComparisonsVerdictsApi(transport);
    this.samples = new ComparisonsSamplesApi(transport);
    this.shortlists = new ComparisonsShortlistsApi(transport);
  }

  /** List comparisons. The newest comes first, each with its newest run. */
  list(scope: ComparisonScope, query: types.ComparisonsListQuery = {}): Promise<Envelope<types.ComparisonsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.ComparisonsListQuery = {}): AsyncGenerator<types.ListedComparison> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Create a comparison. Its kind is fixed from here on. This calls no provider. */
  create(scope: ComparisonScope, body: types.NewComparison): Promise<Envelope<types.Comparison>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons`, body });
  }

  /** Prepare a comparison and start it. This spends money, up to the ceiling that you must give. If the same comparison was started before, it answers with that one and buys nothing. */
  launch(scope: ComparisonScope, body: types.Preparation, query: types.ComparisonsLaunchQuery = {}): Promise<Envelope<types.Launched>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/launch`, body, query });
  }

  /** Turn cases and a few model names into a plan, with all else proposed. It confirms prices, saves drafts and releases and publishes a sample, and starts no run. The same request gives the same plan. */
  prepare(scope: ComparisonScope, body: types.Preparation): Promise<Envelope<types.Prepared>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/comparisons/prepare`, body });
  }

  /** Read a comparison. */
  get(scope: ComparisonScope, comparisonId: string): Promise<Envelope<types.Comparison>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}` });
  }

  /** Archive a comparison, or put it back. Its runs and decisions can still be read and cited. */
  archive(scope: ComparisonScope, comparisonId: string, body: types.ArchiveChange): Promise<Envelope<types.ArchiveEntry>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/comparisons/${comparisonId}/archive`, body });
  }
}

export class ScorersJudgeTrialsApi {
  constructor(protected readonly transport: Transport) {}

  /** Try a judge on one answer. This makes one paid call, and answers when it ends. */
  run(scope: ComparisonScope, body: types.ApprovedJudgeTrial, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.JudgeTrialResult>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/try-judge`, body, idempotencyKey });
  }

  /** Price a judge's verdict on one answer. This calls nobody. */
  preflight(scope: ComparisonScope, body: types.JudgeTrial): Promise<Envelope<types.Quote>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/try-judge/preflight`, body });
  }
}

export class ScorersControlsApi {
  constructor(protected readonly transport: Transport) {}

  /** Read a judge's controls. They come with the verdicts of their newest run. */
  get(scope: ComparisonScope, scorerId: string): Promise<Envelope<types.ControlsReport>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/scorers/${scorerId}/controls` });
  }

  /** Give a judge other controls. They then count as not run. */
  set(scope: ComparisonScope, scorerId: string, body: types.Controls): Promise<Envelope<types.ControlsReport>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/scorers/${scorerId}/controls`, body });
  }

  /** Run a judge's controls. This makes four paid calls, and answers when they end. */
  run(scope: ComparisonScope, scorerId: string, body: types.ApprovedControlsRun, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.ControlsReport>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/${scorerId}/controls`, body, idempotencyKey });
  }

  /** Price a judge's controls. This calls nobody. */
  preflight(scope: ComparisonScope, scorerId: string): Promise<Envelope<types.Quote>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/${scorerId}/controls/preflight` });
  }
}

export class ScorersKnownVerdictsApi {
  constructor(protected readonly transport: Transport) {}

  /** Read a judge's record. It says how the judge fared on known verdicts, and in audits. */
  get(scope: ComparisonScope, scorerId: string): Promise<Envelope<types.JudgeRecord>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/scorers/${scorerId}/known-verdicts` });
  }

  /** Give a judge answers with known verdicts. They replace any earlier ones, and this calls nobody. */
  set(scope: ComparisonScope, scorerId: string, body: types.KnownAnswers): Promise<Envelope<types.JudgeRecord>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/scorers/${scorerId}/known-verdicts`, body });
  }

  /** Ask a judge about its known answers. It pays for those without a verdict, and waits for them. */
  run(scope: ComparisonScope, scorerId: string, body: types.ApprovedControlsRun, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.JudgeRecord>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/${scorerId}/known-verdicts`, body, idempotencyKey });
  }

  /** Price a judge's verdicts on its known answers. This calls nobody. */
  preflight(scope: ComparisonScope, scorerId: string): Promise<Envelope<types.Quote>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/${scorerId}/known-verdicts/preflight` });
  }
}

export class ScorersApi {
  readonly judgeTrials: ScorersJudgeTrialsApi;
  readonly controls: ScorersControlsApi;
  readonly knownVerdicts: ScorersKnownVerdictsApi;
  constructor(protected readonly transport: Transport) {
    this.judgeTrials = new ScorersJudgeTrialsApi(transport);
    this.controls = new ScorersControlsApi(transport);
    this.knownVerdicts = new ScorersKnownVerdictsApi(transport);
  }

  /** Get the scorer that a sample calls for. It goes into a plan as it is, and needs no saving. */
  propose(scope: ComparisonScope, comparisonId: string, ver: number, query: types.ScorersProposeQuery = {}): Promise<Envelope<types.OfferedScorer>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/comparisons/${comparisonId}/samples/${ver}/scorer`, query });
  }

  /** List the scorers on offer. Each one goes into a plan as it is. */
  list(scope: ComparisonScope, query: types.ScorersListQuery = {}): Promise<Envelope<types.ScorersListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/scorers`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.ScorersListQuery = {}): AsyncGenerator<types.OfferedScorer> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Save checks, a judge or both. Settings that are on offer already answer with that scorer, unchanged. */
  create(scope: ComparisonScope, body: types.NewScorer): Promise<Envelope<types.OfferedScorer>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers`, body });
  }

  /** Try a label matcher's settings on an answer that you type. */
  tryMatch(scope: ComparisonScope, body: types.MatchAttempt): Promise<Envelope<types.MatchResult>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/try`, body });
  }

  /** Try checks on a typed or stored answer. This calls no model, and saves nothing. */
  tryChecks(scope: ComparisonScope, body: types.ChecksTrial): Promise<Envelope<types.ChecksTrialResult>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/scorers/try-checks`, body });
  }

  /** Read a scorer. */
  get(scope: ComparisonScope, scorerId: string): Promise<Envelope<types.OfferedScorer>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/scorers/${scorerId}` });
  }

  /** Take a scorer off offer. Runs that used it keep their own copy. */
  retire(scope: ComparisonScope, scorerId: string): Promise<Envelope<types.RetiredScorer>> {
    return this.transport.json({ method: "DELETE", path: scoped(scope)`/scorers/${scorerId}` });
  }
}

export class ConnectionsBoundsApi {
  constructor(protected readonly transport: Transport) {}

  /** Confirm a model's prices and limits for 90 days. Rates are USD per million tokens. */
  confirm(scope: ComparisonScope, connectionId: string, body: types.NewBound): Promise<Envelope<types.Connection>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/connections/${connectionId}/bounds`, body });
  }

  /** Remove a model's prices. It can then not be compared, and its live traffic reads as unpriced. */
  remove(scope: ComparisonScope, connectionId: string, query: types.ConnectionsBoundsRemoveQuery): Promise<Envelope<types.Connection>> {
    return this.transport.json({ method: "DELETE", path: scoped(scope)`/connections/${connectionId}/bounds`, query });
  }

  /** Look a model up in the built-in price catalog. */
  suggest(scope: ComparisonScope, connectionId: string, query: types.ConnectionsBoundsSuggestQuery): Promise<Envelope<types.BoundSuggestion>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/connections/${connectionId}/bounds/suggestion`, query });
  }
}

export class ConnectionsGrantsApi {
  constructor(protected readonly transport: Transport) {}

  /** Replace what this environment may use a connection for. */
  set(scope: ComparisonScope, connectionId: string, body: types.ConnectionGrants): Promise<Envelope<types.Connection>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/connections/${connectionId}/grants`, body });
  }
}

export class ConnectionsModelsApi {
  constructor(protected readonly transport: Transport) {}

  /** List the models that the provider offers. Asking is free. */
  list(scope: ComparisonScope, connectionId: string, query: types.ConnectionsModelsListQuery = {}): Promise<Envelope<types.ConnectionsModelsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/connections/${connectionId}/models`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, connectionId: string, query: types.ConnectionsModelsListQuery = {}): AsyncGenerator<types.OfferedModel> {
    return paginate((cursor) => this.list(scope, connectionId, { ...query, cursor }), query.cursor);
  }
}

export class ConnectionsApi {
  readonly bounds: ConnectionsBoundsApi;
  readonly grants: ConnectionsGrantsApi;
  readonly models: ConnectionsModelsApi;
  constructor(protected readonly transport: Transport) {
    this.bounds = new ConnectionsBoundsApi(transport);
    this.grants = new ConnectionsGrantsApi(transport);
    this.models = new ConnectionsModelsApi(transport);
  }

  /** List the workspace's connections. Grants are this environment's, and prices need `cost.read`. */
  list(scope: ComparisonScope, query: types.ConnectionsListQuery = {}): Promise<Envelope<types.ConnectionsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/connections`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.ConnectionsListQuery = {}): AsyncGenerator<types.Connection> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Add a connection to a provider. Nothing is sent to it yet. */
  create(scope: ComparisonScope, body: types.NewConnection): Promise<Envelope<types.Connection>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/connections`, body });
  }

  /** Read a connection. */
  get(scope: ComparisonScope, connectionId: string): Promise<Envelope<types.Connection>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/connections/${connectionId}` });
  }

  /** Change a connection. It needs `config.write` in every environment that holds a grant on it. */
  update(scope: ComparisonScope, connectionId: string, body: types.ConnectionChange): Promise<Envelope<types.Connection>> {
    return this.transport.json({ method: "PATCH", path: scoped(scope)`/connections/${connectionId}`, body });
  }

  /** Archive a connection throughout the workspace, or put it back. Its key and grants stay. */
  archive(scope: ComparisonScope, connectionId: string, body: types.ArchiveChange): Promise<Envelope<types.ArchiveEntry>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/connections/${connectionId}/archive`, body });
  }

  /** Test a model. It makes one paid call of at most 16 output tokens, or 1,024 if it may reason. */
  test(scope: ComparisonScope, connectionId: string, body: types.ModelName): Promise<Envelope<types.ConnectionTest>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/connections/${connectionId}/test`, body });
  }
}

export class ContentObjectsApi {
  constructor(protected readonly transport: Transport) {}

  /** Store exact bytes, up to 2 MB. A sample can then name them as a case's reference notes. */
  create(scope: ComparisonScope, file: Blob): Promise<Envelope<types.ContentObject>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/content-objects`, file });
  }

  /** Read a content object's bytes. */
  get(scope: ComparisonScope, contentId: string): Promise<Blob> {
    return this.transport.download({ method: "GET", path: scoped(scope)`/content-objects/${contentId}` });
  }
}

export class DatasetsVersionsApi {
  constructor(protected readonly transport: Transport) {}

  /** Publish a dataset's next version. A change that changes nothing answers with the current one. */
  create(scope: ComparisonScope, datasetId: string, body: types.DatasetChange): Promise<Envelope<types.DatasetVersion>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/datasets/${datasetId}/versions`, body });
  }

  /** Read one version of a dataset. */
  get(scope: ComparisonScope, datasetId: string, ver: number, query: types.DatasetsVersionsGetQuery = {}): Promise<Envelope<types.Dataset>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/datasets/${datasetId}/versions/${ver}`, query });
  }
}

export class DatasetsApi {
  readonly versions: DatasetsVersionsApi;
  constructor(protected readonly transport: Transport) {
    this.versions = new DatasetsVersionsApi(transport);
  }

  /** List datasets, each at its current version. */
  list(scope: ComparisonScope, query: types.DatasetsListQuery = {}): Promise<Envelope<types.DatasetsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/datasets`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.DatasetsListQuery = {}): AsyncGenerator<types.DatasetVersion> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Create a dataset. Its examples become version 1. */
  create(scope: ComparisonScope, body: types.NewDataset): Promise<Envelope<types.DatasetVersion>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/datasets`, body });
  }

  /** Read a dataset's current version. */
  get(scope: ComparisonScope, datasetId: string, query: types.DatasetsGetQuery = {}): Promise<Envelope<types.Dataset>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/datasets/${datasetId}`, query });
  }

  /** Rename a dataset, archive it, or put it back. Its versions stay as they are. */
  change(scope: ComparisonScope, datasetId: string, body: types.FilingChange): Promise<Envelope<types.DatasetVersion>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/datasets/${datasetId}/change`, body });
  }

  /** Save an authored example as a test case. In the next version it is a saved_case example. */
  saveAsCase(scope: ComparisonScope, datasetId: string, body: types.ExampleToSave): Promise<Envelope<types.DatasetVersion>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/datasets/${datasetId}/save-as-case`, body });
  }
}

export class DraftsApi {
  constructor(protected readonly transport: Transport) {}

  /** List draft revisions. The newest comes first. */
  list(scope: ComparisonScope, query: types.DraftsListQuery = {}): Promise<Envelope<types.DraftsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/drafts`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.DraftsListQuery = {}): AsyncGenerator<types.Draft> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Save a draft revision. It changes no traffic. Saving the newest draft again answers with it. */
  create(scope: ComparisonScope, body: types.NewDraft): Promise<Envelope<types.Draft>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/drafts`, body });
  }

  /** Read a draft revision. Its `changes` lead from the live release to it. */
  get(scope: ComparisonScope, revision: number): Promise<Envelope<types.Draft>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/drafts/${revision}` });
  }

  /** Archive a draft, or put it back. Its releases and definitions go on working. */
  archive(scope: ComparisonScope, revision: number, body: types.ArchiveChange): Promise<Envelope<types.ArchiveEntry>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/drafts/${revision}/archive`, body });
  }

  /** List what changes from one draft revision to another. */
  changes(scope: ComparisonScope, revision: number, to: number, query: types.DraftsChangesQuery = {}): Promise<Envelope<types.DraftsChangesData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/drafts/${revision}/changes/${to}`, query });
  }

  /** Every item that `changes` gives, fetched a page at a time. */
  changesAll(scope: ComparisonScope, revision: number, to: number, query: types.DraftsChangesQuery = {}): AsyncGenerator<types.FieldChange> {
    return paginate((cursor) => this.changes(scope, revision, to, { ...query, cursor }), query.cursor);
  }
}

export class ErasuresApi {
  constructor(protected readonly transport: Transport) {}

  /** Erase a text's matches, a case or a run's content, for good. It answers once the content is gone. Counts, costs, verdicts, decisions and digests stay. */
  create(scope: ComparisonScope, body: types.ErasureRequest): Promise<Envelope<types.ErasureReport>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/erasures`, body });
  }

  /** Find a text in everything that is stored, or see what erasing a case or a run would take. */
  preview(scope: ComparisonScope, body: types.ErasureRequest): Promise<Envelope<types.ErasureReport>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/erasures/preview`, body });
  }
}

export class InsightsRequestsApi {
  constructor(protected readonly transport: Transport) {}

  /** List the records of live requests, newest first. They hold no content. */
  list(scope: ComparisonScope, query: types.InsightsRequestsListQuery = {}): Promise<Envelope<types.InsightsRequestsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/insights/requests`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.InsightsRequestsListQuery = {}): AsyncGenerator<types.TrafficRequest> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }
}

export class InsightsApi {
  readonly requests: InsightsRequestsApi;
  constructor(protected readonly transport: Transport) {
    this.requests = new InsightsRequestsApi(transport);
  }

  /** Read live traffic over a window. Gives spend, requests, errors and latency by period, route and release. */
  get(scope: ComparisonScope, query: types.InsightsGetQuery = {}): Promise<Envelope<types.Insights>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/insights`, query });
  }
}

export class InvitationsApi {
  constructor(protected readonly transport: Transport) {}

  /** List open invitations. */
  list(scope: ComparisonScope, query: types.InvitationsListQuery = {}): Promise<Envelope<types.InvitationsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/invitations`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.InvitationsListQuery = {}): AsyncGenerator<types.Invitation> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Invite someone. The link is shown once, and you pass it on. A key must never expire and must hold every permission that it offers, and it cannot invite an owner. */
  create(scope: ComparisonScope, body: types.NewInvitation): Promise<Envelope<types.InvitationLink>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/invitations`, body });
  }

  /** Revoke an invitation. */
  revoke(scope: ComparisonScope, invitationId: string): Promise<Envelope<types.Invitation>> {
    return this.transport.json({ method: "DELETE", path: scoped(scope)`/invitations/${invitationId}` });
  }
}

export class KeysApi {
  constructor(protected readonly transport: Transport) {}

  /** List keys, without their secrets. Working ones come first. */
  list(scope: ComparisonScope, query: types.KeysListQuery = {}): Promise<Envelope<types.KeysListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/keys`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.KeysListQuery = {}): AsyncGenerator<types.ApiKey> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Make a key. Its secret is shown once. A calling key needs `members.manage`, and the new one holds no more than it, expires no later, and is revoked with it. */
  create(scope: ComparisonScope, body: types.NewKey): Promise<Envelope<types.KeySecret>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/keys`, body });
  }

  /** Revoke a key. Every key and invitation that was made with it ends too. Any key may revoke itself. */
  revoke(scope: ComparisonScope, keyId: string): Promise<Envelope<types.ApiKey>> {
    return this.transport.json({ method: "DELETE", path: scoped(scope)`/keys/${keyId}` });
  }
}

export class LedgerApi {
  constructor(protected readonly transport: Transport) {}

  /** List what money was set aside for. Entries with a charge to settle come first, then the newest. */
  list(scope: ComparisonScope, query: types.LedgerListQuery = {}): Promise<Envelope<types.LedgerListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/ledger`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.LedgerListQuery = {}): AsyncGenerator<types.LedgerEntry> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Read a ledger entry. Its calls come a page at a time. */
  get(scope: ComparisonScope, allocationId: string, query: types.LedgerGetQuery = {}): Promise<Envelope<types.LedgerDetail>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/ledger/${allocationId}`, query });
  }

  /** Settle all of an entry's uncertain charges with one total, or correct all of its settled ones. */
  settleAll(scope: ComparisonScope, allocationId: string, body: types.SettleAll): Promise<Envelope<types.LedgerEntry>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/ledger/${allocationId}/bulk-settlements`, body });
  }

  /** Settle an uncertain charge against the provider's invoice, or correct a settlement. The answer itself stays unpriced. */
  settle(scope: ComparisonScope, allocationId: string, body: types.Settle): Promise<Envelope<types.LedgerEntry>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/ledger/${allocationId}/settlements`, body });
  }
}

export class MembersApi {
  constructor(protected readonly transport: Transport) {}

  /** List the environment's members, by name. */
  list(scope: ComparisonScope, query: types.MembersListQuery = {}): Promise<Envelope<types.MembersListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/members`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.MembersListQuery = {}): AsyncGenerator<types.Member> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Set a member's role and content grant. A key gives only permissions that it holds, and never makes an owner. One that expires can only take permissions away. */
  set(scope: ComparisonScope, userId: string, body: types.MemberChange): Promise<Envelope<types.Member>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/members/${userId}`, body });
  }

  /** Remove a member from this environment. Their management keys end, and their runtime keys stay. */
  remove(scope: ComparisonScope, userId: string): Promise<Envelope<types.Member>> {
    return this.transport.json({ method: "DELETE", path: scoped(scope)`/members/${userId}` });
  }
}

export class ReleasesApi {
  constructor(protected readonly transport: Transport) {}

  /** List releases. The newest comes first. */
  list(scope: ComparisonScope, query: types.ReleasesListQuery = {}): Promise<Envelope<types.ReleasesListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/releases`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.ReleasesListQuery = {}): AsyncGenerator<types.Release> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Deploy a release. Traffic has moved once the answer's state is `applied`. */
  deploy(scope: ComparisonScope, body: types.Deploy): Promise<Envelope<types.Head>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/releases/deploy`, body });
  }

  /** Read which release is live. It also gives the revision that a deploy or rollback must expect. */
  head(scope: ComparisonScope): Promise<Envelope<types.Head>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/releases/head` });
  }

  /** List deploys and rollbacks. The newest comes first. */
  history(scope: ComparisonScope, query: types.ReleasesHistoryQuery = {}): Promise<Envelope<types.ReleasesHistoryData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/releases/history`, query });
  }

  /** Every item that `history` gives, fetched a page at a time. */
  historyAll(scope: ComparisonScope, query: types.ReleasesHistoryQuery = {}): AsyncGenerator<types.Deployment> {
    return paginate((cursor) => this.history(scope, { ...query, cursor }), query.cursor);
  }

  /** Roll back to a release that has been live before. No evidence check holds it up. */
  rollback(scope: ComparisonScope, body: types.Rollback): Promise<Envelope<types.Head>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/releases/rollback`, body });
  }

  /** Read a release. */
  get(scope: ComparisonScope, releaseId: string): Promise<Envelope<types.Release>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/releases/${releaseId}` });
  }
}

export class RolloutsApi {
  constructor(protected readonly transport: Transport) {}

  /** List rollouts. The newest comes first. */
  list(scope: ComparisonScope, query: types.RolloutsListQuery = {}): Promise<Envelope<types.RolloutsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/rollouts`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.RolloutsListQuery = {}): AsyncGenerator<types.RolloutSummary> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Start a rollout. It passes the checks of a deploy, and the release is live from its last stage. If the answer is lost, list the rollouts. */
  start(scope: ComparisonScope, body: types.NewRollout): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/rollouts`, body });
  }

  /** Read a rollout, with its guards. */
  get(scope: ComparisonScope, rolloutId: string): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/rollouts/${rolloutId}` });
  }

  /** End a rollout's stage now. After the last one, it is complete. */
  advance(scope: ComparisonScope, rolloutId: string, body: types.RolloutAdvance): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/rollouts/${rolloutId}/advance`, body });
  }

  /** End the guards and live quality that went on after a rollout was complete. */
  endWatch(scope: ComparisonScope, rolloutId: string): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/rollouts/${rolloutId}/end-watch` });
  }

  /** Hold a rollout in its stage. Its guards go on. */
  pause(scope: ComparisonScope, rolloutId: string): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/rollouts/${rolloutId}/pause` });
  }

  /** Let a paused rollout go on. */
  resume(scope: ComparisonScope, rolloutId: string): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/rollouts/${rolloutId}/resume` });
  }

  /** Send all traffic back to the previous release. */
  rollback(scope: ComparisonScope, rolloutId: string): Promise<Envelope<types.Rollout>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/rollouts/${rolloutId}/rollback` });
  }
}

export class RunsApi {
  constructor(protected readonly transport: Transport) {}

  /** List the runs of every comparison. The newest comes first. */
  list(scope: ComparisonScope, query: types.RunsListQuery = {}): Promise<Envelope<types.RunsListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/runs`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.RunsListQuery = {}): AsyncGenerator<types.Run> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }
}

export class SettingsNamesApi {
  constructor(protected readonly transport: Transport) {}

  /** Rename the environment or a scope above it. What is left out stays as it is. */
  update(scope: ComparisonScope, body: types.ScopeNames): Promise<Envelope<types.EnvironmentSettings>> {
    return this.transport.json({ method: "PATCH", path: scoped(scope)`/settings/names`, body });
  }
}

export class SettingsProtectionApi {
  constructor(protected readonly transport: Transport) {}

  /** Protect the environment, or lift its protection. It needs `members.manage`. */
  set(scope: ComparisonScope, body: types.ProtectionSetting): Promise<Envelope<types.EnvironmentSettings>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/settings/protection`, body });
  }
}

export class SettingsSampleLimitApi {
  constructor(protected readonly transport: Transport) {}

  /** Set the most cases that a sample may hold, throughout the workspace. */
  set(scope: ComparisonScope, body: types.SampleLimitSetting): Promise<Envelope<types.EnvironmentSettings>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/settings/sample-limit`, body });
  }
}

export class SettingsApi {
  readonly names: SettingsNamesApi;
  readonly protection: SettingsProtectionApi;
  readonly sampleLimit: SettingsSampleLimitApi;
  constructor(protected readonly transport: Transport) {
    this.names = new SettingsNamesApi(transport);
    this.protection = new SettingsProtectionApi(transport);
    this.sampleLimit = new SettingsSampleLimitApi(transport);
  }

  /** Read the environment's settings. */
  get(scope: ComparisonScope): Promise<Envelope<types.EnvironmentSettings>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/settings` });
  }
}

export class StorageRetentionApi {
  constructor(protected readonly transport: Transport) {}

  /** Set how long run content and traffic records are kept. What is older goes within minutes. */
  set(scope: ComparisonScope, body: types.Retention): Promise<Envelope<types.Retention>> {
    return this.transport.json({ method: "PUT", path: scoped(scope)`/storage/retention`, body });
  }
}

export class StorageApi {
  readonly retention: StorageRetentionApi;
  constructor(protected readonly transport: Transport) {
    this.retention = new StorageRetentionApi(transport);
  }

  /** Read what is stored, and for how long. */
  get(scope: ComparisonScope): Promise<Envelope<types.Storage>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/storage` });
  }
}

export class TestCasesServedModelsApi {
  constructor(protected readonly transport: Transport) {}

  /** List the models that served the test cases' answers, and whether the live release serves each. */
  list(scope: ComparisonScope): Promise<Envelope<types.ServedModels>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/test-cases/served-models` });
  }

  /** Add a live route that serves a log's model as it is. It is refused if it would move any traffic. */
  addRoute(scope: ComparisonScope, body: types.ServedRoute): Promise<Envelope<types.AddedRoute>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/test-cases/served-models`, body });
  }
}

export class TestCasesVersionsApi {
  constructor(protected readonly transport: Transport) {}

  /** Edit a test case. Changed content makes a new version; earlier ones stay as they are. */
  create(scope: ComparisonScope, caseId: string, body: types.CaseRevision): Promise<Envelope<types.CaseDetail>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/test-cases/${caseId}/versions`, body });
  }

  /** Read one version of a test case. */
  get(scope: ComparisonScope, caseId: string, version: number): Promise<Envelope<types.CaseDetail>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/test-cases/${caseId}/versions/${version}` });
  }
}

export class TestCasesApi {
  readonly servedModels: TestCasesServedModelsApi;
  readonly versions: TestCasesVersionsApi;
  constructor(protected readonly transport: Transport) {
    this.servedModels = new TestCasesServedModelsApi(transport);
    this.versions = new TestCasesVersionsApi(transport);
  }

  /** List test cases. The newest file or case comes first. */
  list(scope: ComparisonScope, query: types.TestCasesListQuery = {}): Promise<Envelope<types.TestCasesListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/test-cases`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.TestCasesListQuery = {}): AsyncGenerator<types.CaseSummary> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Add test cases. All are saved or none, and one that the gateway already holds is returned as it is. */
  create(scope: ComparisonScope, body: types.NewCases): Promise<Envelope<types.Added>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/test-cases`, body });
  }

  /** Mark, tag or archive many test cases at once. */
  change(scope: ComparisonScope, body: types.CaseChange): Promise<Envelope<types.CasesChanged>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/test-cases/change`, body });
  }

  /** Draw a sample of test cases. It saves nothing, and the same seed gives the same cases. */
  draw(scope: ComparisonScope, body: types.CaseDraw): Promise<Envelope<types.Drawn>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/test-cases/draw`, body });
  }

  /** Export test cases as CSV. The file imports back to the same cases, and the export is audited. */
  export(scope: ComparisonScope, query: types.TestCasesExportQuery = {}): Promise<Blob> {
    return this.transport.download({ method: "GET", path: scoped(scope)`/test-cases/export`, query });
  }

  /** Import a file of test cases, or draw them from a log. The body is a CSV, TSV, xlsx, JSON, JSON Lines or YAML file, and may be gzipped. */
  import(scope: ComparisonScope, file: Blob, query: types.TestCasesImportQuery = {}): Promise<Envelope<types.Imported>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/test-cases/import`, file, query });
  }

  /** Read a test case's current version. */
  get(scope: ComparisonScope, caseId: string): Promise<Envelope<types.CaseDetail>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/test-cases/${caseId}` });
  }
}

export class TrialsApi {
  constructor(protected readonly transport: Transport) {}

  /** Try one case on one configuration. This makes one paid call, and answers when it ends. */
  run(scope: ComparisonScope, body: types.ApprovedTrial, { idempotencyKey }: { idempotencyKey: string }): Promise<Envelope<types.TrialResult>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/trials`, body, idempotencyKey });
  }

  /** Price a trial. This calls nobody. */
  preflight(scope: ComparisonScope, body: types.Trial): Promise<Envelope<types.Quote>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/trials/preflight`, body });
  }
}

export class WebhooksDeliveriesApi {
  constructor(protected readonly transport: Transport) {}

  /** List the last 45 days' deliveries, newest first. */
  list(scope: ComparisonScope, query: types.WebhooksDeliveriesListQuery = {}): Promise<Envelope<types.WebhooksDeliveriesListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/webhooks/deliveries`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.WebhooksDeliveriesListQuery = {}): AsyncGenerator<types.WebhookDelivery> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }
}

export class WebhooksApi {
  readonly deliveries: WebhooksDeliveriesApi;
  constructor(protected readonly transport: Transport) {
    this.deliveries = new WebhooksDeliveriesApi(transport);
  }

  /** List the environment's webhooks. */
  list(scope: ComparisonScope, query: types.WebhooksListQuery = {}): Promise<Envelope<types.WebhooksListData>> {
    return this.transport.json({ method: "GET", path: scoped(scope)`/webhooks`, query });
  }

  /** Every item that `list` gives, fetched a page at a time. */
  listAll(scope: ComparisonScope, query: types.WebhooksListQuery = {}): AsyncGenerator<types.Webhook> {
    return paginate((cursor) => this.list(scope, { ...query, cursor }), query.cursor);
  }

  /** Add a webhook. Its signing secret is in this answer only. */
  create(scope: ComparisonScope, body: types.NewWebhook): Promise<Envelope<types.CreatedWebhook>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/webhooks`, body });
  }

  /** Remove a webhook, with its log and whatever was waiting to be sent. */
  remove(scope: ComparisonScope, webhookId: string): Promise<Envelope<types.Webhook>> {
    return this.transport.json({ method: "DELETE", path: scoped(scope)`/webhooks/${webhookId}` });
  }

  /** Change a webhook. What is left out stays as it is. */
  update(scope: ComparisonScope, webhookId: string, body: types.WebhookChange): Promise<Envelope<types.Webhook>> {
    return this.transport.json({ method: "PATCH", path: scoped(scope)`/webhooks/${webhookId}`, body });
  }

  /** Make a new signing secret. It is in this answer only. For a day, the old one signs messages too. */
  rotateSecret(scope: ComparisonScope, webhookId: string): Promise<Envelope<types.CreatedWebhook>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/webhooks/${webhookId}/secret` });
  }

  /** Send a test event now. It is tried once, and the answer says how it went. */
  test(scope: ComparisonScope, webhookId: string): Promise<Envelope<types.WebhookDelivery>> {
    return this.transport.json({ method: "POST", path: scoped(scope)`/webhooks/${webhookId}/test` });
  }
}

export class Api {
  readonly identity: IdentityApi;
  readonly archive: ArchiveApi;
  readonly audit: AuditApi;
  readonly budget: BudgetApi;
  readonly captures: CapturesApi;
  readonly comparisonDefinitions: ComparisonDefinitionsApi;
  readonly comparisons: ComparisonsApi;
  readonly scorers: ScorersApi;
  readonly connections: ConnectionsApi;
  readonly contentObjects: ContentObjectsApi;
  readonly datasets: DatasetsApi;
  readonly drafts: DraftsApi;
  readonly erasures: ErasuresApi;
  readonly insights: InsightsApi;
  readonly invitations: InvitationsApi;
  readonly keys: KeysApi;
  readonly ledger: LedgerApi;
  readonly members: MembersApi;
  readonly releases: ReleasesApi;
  readonly rollouts: RolloutsApi;
  readonly runs: RunsApi;
  readonly settings: SettingsApi;
  readonly storage: StorageApi;
  readonly testCases: TestCasesApi;
  readonly trials: TrialsApi;
  readonly webhooks: WebhooksApi;
  constructor(protected readonly transport: Transport) {
    this.identity = new IdentityApi(transport);
    this.archive = new ArchiveApi(transport);
    this.audit = new AuditApi(transport);
    this.budget = new BudgetApi(transport);
    this.captures = new CapturesApi(transport);
    this.comparisonDefinitions = new ComparisonDefinitionsApi(transport);
    this.comparisons = new ComparisonsApi(transport);
    this.scorers = new ScorersApi(transport);
    this.connections = new ConnectionsApi(transport);
    this.contentObjects = new ContentObjectsApi(transport);
    this.datasets = new DatasetsApi(transport);
    this.drafts = new DraftsApi(transport);
    this.erasures = new ErasuresApi(transport);
    this.insights = new InsightsApi(transport);
    this.invitations = new InvitationsApi(transport);
    this.keys = new KeysApi(transport);
    this.ledger = new LedgerApi(transport);
    this.members = new MembersApi(transport);
    this.releases = new ReleasesApi(transport);
    this.rollouts = new RolloutsApi(transport);
    this.runs = new RunsApi(transport);
    this.settings = new SettingsApi(transport);
    this.storage = new StorageApi(transport);
    this.testCases = new TestCasesApi(transport);
    this.trials = new TrialsApi(transport);
    this.webhooks = new WebhooksApi(transport);
  }
}
