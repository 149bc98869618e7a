# Written by sdk/generate. Do not edit.

from collections.abc import Iterator
from typing import BinaryIO, Unpack

from ..transport import ComparisonScope, Envelope, Transport, paginate, scoped
from . import types


class IdentityApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, /) -> Envelope[types.Identity]:
        """Describe the calling key. Gives the scope that it belongs to and the permissions that it holds now."""
        return self._transport.json("GET", "/portal/api/v1/customer/v1/identity")


class ArchiveApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.ArchiveListQuery]
    ) -> Envelope[types.ArchiveListData]:
        """List the archived comparisons, connections, datasets, definitions and drafts."""
        return self._transport.json("GET", scoped(scope, "/archive"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.ArchiveListQuery]
    ) -> Iterator[types.ArchiveEntry]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/archive"), query)


class AuditApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, /, **query: Unpack[types.AuditListQuery]) -> Envelope[types.AuditListData]:
        """List the audit log's events. The newest comes first, so give `before` to page through a busy log."""
        return self._transport.json("GET", scoped(scope, "/audit-events"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.AuditListQuery]) -> Iterator[types.AuditEvent]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/audit-events"), query)

    def export(self, scope: ComparisonScope, /, **query: Unpack[types.AuditExportQuery]) -> bytes:
        """Export the events that match as CSV, up to 100,000. The export is itself logged."""
        return self._transport.download("GET", scoped(scope, "/audit-events/export"), query=query)


class BudgetApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, scope: ComparisonScope, /) -> Envelope[types.Budget]:
        """Read what the budget has left today and this month."""
        return self._transport.json("GET", scoped(scope, "/budget"))

    def set(self, scope: ComparisonScope, /, **body: Unpack[types.BudgetLimits]) -> Envelope[types.Budget]:
        """Set the budget's limits. They bound comparisons, trials and judge controls, and never live traffic."""
        return self._transport.json("PUT", scoped(scope, "/budget"), body=body)


class CapturesCasesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.CapturePick]) -> Envelope[types.Added]:
        """Make test cases of captured requests. Each keeps its served answer, which is no answer key unless asked."""
        return self._transport.json("POST", scoped(scope, "/captures/cases"), body=body)


class CapturesRetentionApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, scope: ComparisonScope, /) -> Envelope[types.CaptureStatus]:
        """Read the settings of capture. Also gives how much is stored, and how many requests were dropped."""
        return self._transport.json("GET", scoped(scope, "/captures/retention"))

    def set(
        self, scope: ComparisonScope, /, **body: Unpack[types.CaptureRetention]
    ) -> Envelope[types.CaptureRetention]:
        """Turn capture on or off. Turning it off deletes what was captured."""
        return self._transport.json("PUT", scoped(scope, "/captures/retention"), body=body)


class CapturesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.cases = CapturesCasesApi(transport)
        self.retention = CapturesRetentionApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.CapturesListQuery]
    ) -> Envelope[types.CapturesListData]:
        """List captured live requests, newest first. Needs content.read."""
        return self._transport.json("GET", scoped(scope, "/captures"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.CapturesListQuery]
    ) -> Iterator[types.CapturedRequest]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/captures"), query)


class ComparisonDefinitionsRunsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, definition_id: str, /, **query: Unpack[types.ComparisonDefinitionsRunsListQuery]
    ) -> Envelope[types.ComparisonDefinitionsRunsListData]:
        """List the runs that a definition started, newest first."""
        return self._transport.json("GET", scoped(scope, "/comparison-definitions/{}/runs", definition_id), query=query)

    def list_all(
        self, scope: ComparisonScope, definition_id: str, /, **query: Unpack[types.ComparisonDefinitionsRunsListQuery]
    ) -> Iterator[types.Run]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/comparison-definitions/{}/runs", definition_id), query)

    def start(
        self, scope: ComparisonScope, definition_id: str, /, **body: Unpack[types.DefinitionStart]
    ) -> Envelope[types.Run]:
        """Start the plan that was approved. It spends money, and needs a signed-in session."""
        return self._transport.json("POST", scoped(scope, "/comparison-definitions/{}/runs", definition_id), body=body)

    def preflight(
        self, scope: ComparisonScope, definition_id: str, /, **body: Unpack[types.DefinitionPlanRequest]
    ) -> Envelope[types.DefinitionPreflight]:
        """Plan a definition's run. It writes nothing and calls nobody, and needs a signed-in session."""
        return self._transport.json(
            "POST", scoped(scope, "/comparison-definitions/{}/runs/preflight", definition_id), body=body
        )


class ComparisonDefinitionsVersionsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(
        self, scope: ComparisonScope, definition_id: str, /, **body: Unpack[types.NewDefinitionVersion]
    ) -> Envelope[types.DefinitionDetail]:
        """Publish a definition's next version."""
        return self._transport.json(
            "POST", scoped(scope, "/comparison-definitions/{}/versions", definition_id), body=body
        )

    def get(
        self,
        scope: ComparisonScope,
        definition_id: str,
        ver: int,
        /,
        **query: Unpack[types.ComparisonDefinitionsVersionsGetQuery],
    ) -> Envelope[types.DefinitionDetail]:
        """Read one version of a definition."""
        return self._transport.json(
            "GET", scoped(scope, "/comparison-definitions/{}/versions/{}", definition_id, ver), query=query
        )


class ComparisonDefinitionsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.runs = ComparisonDefinitionsRunsApi(transport)
        self.versions = ComparisonDefinitionsVersionsApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.ComparisonDefinitionsListQuery]
    ) -> Envelope[types.ComparisonDefinitionsListData]:
        """List definitions, each at its current version."""
        return self._transport.json("GET", scoped(scope, "/comparison-definitions"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.ComparisonDefinitionsListQuery]
    ) -> Iterator[types.Definition]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/comparison-definitions"), query)

    def create(
        self, scope: ComparisonScope, /, **body: Unpack[types.NewDefinition]
    ) -> Envelope[types.DefinitionDetail]:
        """Save a definition. It publishes a dataset version as the sample of a new comparison, and is free."""
        return self._transport.json("POST", scoped(scope, "/comparison-definitions"), body=body)

    def get(
        self, scope: ComparisonScope, definition_id: str, /, **query: Unpack[types.ComparisonDefinitionsGetQuery]
    ) -> Envelope[types.DefinitionDetail]:
        """Read a definition's current version."""
        return self._transport.json("GET", scoped(scope, "/comparison-definitions/{}", definition_id), query=query)

    def change(
        self, scope: ComparisonScope, definition_id: str, /, **body: Unpack[types.FilingChange]
    ) -> Envelope[types.DefinitionDetail]:
        """Rename a definition, archive it, or put it back. Its versions and runs stay as they are."""
        return self._transport.json(
            "POST", scoped(scope, "/comparison-definitions/{}/change", definition_id), body=body
        )


class ComparisonsRunsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, comparison_id: str, /, **query: Unpack[types.ComparisonsRunsListQuery]
    ) -> Envelope[types.ComparisonsRunsListData]:
        """List a comparison's runs. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/runs", comparison_id), query=query)

    def list_all(
        self, scope: ComparisonScope, comparison_id: str, /, **query: Unpack[types.ComparisonsRunsListQuery]
    ) -> Iterator[types.Run]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/comparisons/{}/runs", comparison_id), query)

    def start(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        /,
        *,
        idempotency_key: str,
        **body: Unpack[types.ApprovedPlanRequest],
    ) -> Envelope[types.Run]:
        """Start a run. This spends money. The same key with the same plan answers with the same run, and another key buys another run."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/runs", comparison_id), idempotency_key=idempotency_key, body=body
        )

    def preflight(
        self, scope: ComparisonScope, comparison_id: str, /, **body: Unpack[types.PlanRequest]
    ) -> Envelope[types.Preflight]:
        """Check a plan. It counts the calls and the most that they can cost, writes nothing and calls nobody. A blocked plan is refused with its first blocker, and the rest are in the problem's `others`."""
        return self._transport.json("POST", scoped(scope, "/comparisons/{}/runs/preflight", comparison_id), body=body)

    def get(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.Run]:
        """Read a run. It gives the pinned plan, the progress and the spend so far."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/runs/{}", comparison_id, run_id))

    def cancel(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.Run]:
        """Cancel a run. Calls in flight finish and are kept with their cost. An ended run stays as it is."""
        return self._transport.json("POST", scoped(scope, "/comparisons/{}/runs/{}/cancel", comparison_id, run_id))

    def candidates(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.Candidates]:
        """Set candidates side by side. These are the ended runs with this run's sample version and scorer."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/runs/{}/candidates", comparison_id, run_id))

    def conclusion(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.Conclusion]:
        """Read what a run comes to, in words."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/runs/{}/conclusion", comparison_id, run_id))

    def add_cases(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, /, **body: Unpack[types.MoreCases]
    ) -> Envelope[types.PlanRequest]:
        """Add cases to a run. This publishes its sample with further cases drawn at random, and answers with a plan that carries the run's answers over and buys only the new ones. It calls no provider."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/runs/{}/more-cases", comparison_id, run_id), body=body
        )

    def next_plan(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.PlanRequest]:
        """Get a plan that reuses this run's answers. Start it to fill gaps, or give it another candidate."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/runs/{}/next-plan", comparison_id, run_id))

    def regrade_plan(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.PlanRequest]:
        """Get a plan that grades this run's answers again. It ignores their formatting."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/runs/{}/regrade-plan", comparison_id, run_id))


class ComparisonsBlindApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        /,
        **query: Unpack[types.ComparisonsBlindListQuery],
    ) -> Envelope[types.ComparisonsBlindListData]:
        """List the cases that await a blind verdict. Critical ones come first, and none lacks an answer. While an audit is open, only its cases are listed."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/blind-cases", comparison_id, run_id), query=query
        )

    def list_all(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        /,
        **query: Unpack[types.ComparisonsBlindListQuery],
    ) -> Iterator[types.SampledCase]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(
            self._transport, scoped(scope, "/comparisons/{}/runs/{}/blind-cases", comparison_id, run_id), query
        )

    def get(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, ordinal: int, /
    ) -> Envelope[types.BlindCase]:
        """Read a case blind. Its answers stand on shuffled sides, and whose they are and the machine's verdicts are withheld until a person has graded both."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/blind-cases/{}", comparison_id, run_id, ordinal)
        )

    def review(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        ordinal: int,
        /,
        **body: Unpack[types.NewBlindReview],
    ) -> Envelope[types.BlindCase]:
        """Record a blind verdict on one side of a case. The second side's verdict reveals the case."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/runs/{}/blind-cases/{}", comparison_id, run_id, ordinal), body=body
        )

    def prefer(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        ordinal: int,
        /,
        **body: Unpack[types.NewPreference],
    ) -> Envelope[types.BlindCase]:
        """Say which side of a case is better. It grades both sides and reveals the case. This is how an audit is done, and how a pairwise run is reviewed."""
        return self._transport.json(
            "POST",
            scoped(scope, "/comparisons/{}/runs/{}/blind-cases/{}/preference", comparison_id, run_id, ordinal),
            body=body,
        )


class ComparisonsCasesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, ordinal: int, /
    ) -> Envelope[types.CaseEvidence]:
        """Read one case of a run in full. It holds the source, the answer key and both sides' answers."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/cases/{}", comparison_id, run_id, ordinal)
        )


class ComparisonsAskAgainApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, ordinal: int, /
    ) -> Envelope[types.AskedAgain]:
        """Read what came of asking a case again. It pools every time that the case was."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/cases/{}/ask-again", comparison_id, run_id, ordinal)
        )

    def run(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        ordinal: int,
        /,
        *,
        idempotency_key: str,
        **body: Unpack[types.ApprovedAskAgain],
    ) -> Envelope[types.AskedAgain]:
        """Ask a case five more times on each side. This makes paid calls, grades them by the run's scorer, and answers when they end. The run's outcome does not change."""
        return self._transport.json(
            "POST",
            scoped(scope, "/comparisons/{}/runs/{}/cases/{}/ask-again", comparison_id, run_id, ordinal),
            idempotency_key=idempotency_key,
            body=body,
        )

    def preflight(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, ordinal: int, /
    ) -> Envelope[types.Quote]:
        """Price asking a case again. This calls nobody."""
        return self._transport.json(
            "POST",
            scoped(scope, "/comparisons/{}/runs/{}/cases/{}/ask-again/preflight", comparison_id, run_id, ordinal),
        )


class ComparisonsDecisionsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        /,
        **query: Unpack[types.ComparisonsDecisionsListQuery],
    ) -> Envelope[types.ComparisonsDecisionsListData]:
        """List a run's decisions. The newest comes first."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/decisions", comparison_id, run_id), query=query
        )

    def list_all(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        /,
        **query: Unpack[types.ComparisonsDecisionsListQuery],
    ) -> Iterator[types.Decision]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(
            self._transport, scoped(scope, "/comparisons/{}/runs/{}/decisions", comparison_id, run_id), query
        )

    def create(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, /, **body: Unpack[types.NewDecision]
    ) -> Envelope[types.DecisionAnswer]:
        """Record a decision. It deploys nothing: a release cites it."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/runs/{}/decisions", comparison_id, run_id), body=body
        )

    def get(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, decision_id: str, /
    ) -> Envelope[types.DecisionAnswer]:
        """Read a decision."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/decisions/{}", comparison_id, run_id, decision_id)
        )


class ComparisonsExportsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, scope: ComparisonScope, comparison_id: str, run_id: str, file: str, /) -> bytes:
        """Export an ended run. The file is cells.csv, report.html or bundle.json. It leaves out what the caller may not see, and is audited if it holds content."""
        return self._transport.download(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/export/{}", comparison_id, run_id, file)
        )


class ComparisonsPlantedFaultsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, comparison_id: str, run_id: str, /) -> Envelope[types.PlantedFaults]:
        """List the faults that were planted for a run's judge. Each comes with what the judge made of it."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/planted-faults", comparison_id, run_id)
        )


class ComparisonsVerdictsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        /,
        **query: Unpack[types.ComparisonsVerdictsListQuery],
    ) -> Envelope[types.Verdicts]:
        """List a run's answers. Each has the verdict that counts and every one before it."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/runs/{}/verdicts", comparison_id, run_id), query=query
        )

    def list_all(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        run_id: str,
        /,
        **query: Unpack[types.ComparisonsVerdictsListQuery],
    ) -> Iterator[types.CellVerdict]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(
            self._transport, scoped(scope, "/comparisons/{}/runs/{}/verdicts", comparison_id, run_id), query
        )

    def review(
        self, scope: ComparisonScope, comparison_id: str, run_id: str, /, **body: Unpack[types.NewReview]
    ) -> Envelope[types.CellVerdict]:
        """Record a person's verdict on one answer. It is added after the earlier ones, which stay readable."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/runs/{}/verdicts", comparison_id, run_id), body=body
        )


class ComparisonsSamplesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, comparison_id: str, /, **query: Unpack[types.ComparisonsSamplesListQuery]
    ) -> Envelope[types.ComparisonsSamplesListData]:
        """List a comparison's sample versions. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/samples", comparison_id), query=query)

    def list_all(
        self, scope: ComparisonScope, comparison_id: str, /, **query: Unpack[types.ComparisonsSamplesListQuery]
    ) -> Iterator[types.SampleVersion]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/comparisons/{}/samples", comparison_id), query)

    def publish(
        self, scope: ComparisonScope, comparison_id: str, /, **body: Unpack[types.NewSample]
    ) -> Envelope[types.SampleVersion]:
        """Publish a sample. The same selection, in any order, answers with the version that holds it."""
        return self._transport.json("POST", scoped(scope, "/comparisons/{}/samples", comparison_id), body=body)

    def get(
        self, scope: ComparisonScope, comparison_id: str, ver: int, /, **query: Unpack[types.ComparisonsSamplesGetQuery]
    ) -> Envelope[types.SampleSet]:
        """Read a sample version. Its cases come a page at a time."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/samples/{}", comparison_id, ver), query=query)


class ComparisonsShortlistsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, comparison_id: str, /, **query: Unpack[types.ComparisonsShortlistsListQuery]
    ) -> Envelope[types.ComparisonsShortlistsListData]:
        """List a comparison's shortlists. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/shortlists", comparison_id), query=query)

    def list_all(
        self, scope: ComparisonScope, comparison_id: str, /, **query: Unpack[types.ComparisonsShortlistsListQuery]
    ) -> Iterator[types.Shortlist]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/comparisons/{}/shortlists", comparison_id), query)

    def start(
        self,
        scope: ComparisonScope,
        comparison_id: str,
        /,
        *,
        idempotency_key: str,
        **body: Unpack[types.ApprovedShortlistRequest],
    ) -> Envelope[types.Shortlist]:
        """Start a shortlist. This spends money. A pilot measures each candidate's cost, and they are then tried from the cheapest up until one meets the bar. The same key with the same request answers with the same shortlist."""
        return self._transport.json(
            "POST",
            scoped(scope, "/comparisons/{}/shortlists", comparison_id),
            idempotency_key=idempotency_key,
            body=body,
        )

    def preflight(
        self, scope: ComparisonScope, comparison_id: str, /, **body: Unpack[types.ShortlistRequest]
    ) -> Envelope[types.ShortlistPreflight]:
        """Check a shortlist. It gives each candidate's plan and the most that they can cost together, writes nothing and calls nobody."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/shortlists/preflight", comparison_id), body=body
        )

    def get(self, scope: ComparisonScope, comparison_id: str, shortlist_id: str, /) -> Envelope[types.Shortlist]:
        """Read a shortlist. It gives the winner, where each candidate stands, and the spend so far."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}/shortlists/{}", comparison_id, shortlist_id))

    def cancel(self, scope: ComparisonScope, comparison_id: str, shortlist_id: str, /) -> Envelope[types.Shortlist]:
        """Cancel a shortlist. Calls in flight finish and are kept with their cost."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/shortlists/{}/cancel", comparison_id, shortlist_id)
        )

    def conclusion(
        self, scope: ComparisonScope, comparison_id: str, shortlist_id: str, /
    ) -> Envelope[types.Conclusion]:
        """Read what a shortlist comes to, in words."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/shortlists/{}/conclusion", comparison_id, shortlist_id)
        )

    def results(self, scope: ComparisonScope, comparison_id: str, shortlist_id: str, /) -> Envelope[types.Shortlist]:
        """Read a shortlist with each candidate's results."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/shortlists/{}/results", comparison_id, shortlist_id)
        )

    def resume(
        self, scope: ComparisonScope, comparison_id: str, shortlist_id: str, /, **body: Unpack[types.ContinueShortlist]
    ) -> Envelope[types.Shortlist]:
        """Continue a shortlist that has ended. This spends money, under the same ceiling unless you give another. With a winner it tries the rest of the candidates, and otherwise it goes on to one."""
        return self._transport.json(
            "POST", scoped(scope, "/comparisons/{}/shortlists/{}/resume", comparison_id, shortlist_id), body=body
        )


class ComparisonsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.runs = ComparisonsRunsApi(transport)
        self.blind = ComparisonsBlindApi(transport)
        self.cases = ComparisonsCasesApi(transport)
        self.ask_again = ComparisonsAskAgainApi(transport)
        self.decisions = ComparisonsDecisionsApi(transport)
        self.exports = ComparisonsExportsApi(transport)
        self.planted_faults = ComparisonsPlantedFaultsApi(transport)
        self.verdicts = ComparisonsVerdictsApi(transport)
        self.samples = ComparisonsSamplesApi(transport)
        self.shortlists = ComparisonsShortlistsApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.ComparisonsListQuery]
    ) -> Envelope[types.ComparisonsListData]:
        """List comparisons. The newest comes first, each with its newest run."""
        return self._transport.json("GET", scoped(scope, "/comparisons"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.ComparisonsListQuery]
    ) -> Iterator[types.ListedComparison]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/comparisons"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewComparison]) -> Envelope[types.Comparison]:
        """Create a comparison. Its kind is fixed from here on. This calls no provider."""
        return self._transport.json("POST", scoped(scope, "/comparisons"), body=body)

    def launch(
        self, scope: ComparisonScope, body: types.Preparation, /, **query: Unpack[types.ComparisonsLaunchQuery]
    ) -> Envelope[types.Launched]:
        """Prepare a comparison and start it. This spends money, up to the ceiling that you must give. If the same comparison was started before, it answers with that one and buys nothing."""
        return self._transport.json("POST", scoped(scope, "/comparisons/launch"), body=body, query=query)

    def prepare(self, scope: ComparisonScope, /, **body: Unpack[types.Preparation]) -> Envelope[types.Prepared]:
        """Turn cases and a few model names into a plan, with all else proposed. It confirms prices, saves drafts and releases and publishes a sample, and starts no run. The same request gives the same plan."""
        return self._transport.json("POST", scoped(scope, "/comparisons/prepare"), body=body)

    def get(self, scope: ComparisonScope, comparison_id: str, /) -> Envelope[types.Comparison]:
        """Read a comparison."""
        return self._transport.json("GET", scoped(scope, "/comparisons/{}", comparison_id))

    def archive(
        self, scope: ComparisonScope, comparison_id: str, /, **body: Unpack[types.ArchiveChange]
    ) -> Envelope[types.ArchiveEntry]:
        """Archive a comparison, or put it back. Its runs and decisions can still be read and cited."""
        return self._transport.json("PUT", scoped(scope, "/comparisons/{}/archive", comparison_id), body=body)


class ScorersJudgeTrialsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def run(
        self, scope: ComparisonScope, /, *, idempotency_key: str, **body: Unpack[types.ApprovedJudgeTrial]
    ) -> Envelope[types.JudgeTrialResult]:
        """Try a judge on one answer. This makes one paid call, and answers when it ends."""
        return self._transport.json(
            "POST", scoped(scope, "/scorers/try-judge"), idempotency_key=idempotency_key, body=body
        )

    def preflight(self, scope: ComparisonScope, /, **body: Unpack[types.JudgeTrial]) -> Envelope[types.Quote]:
        """Price a judge's verdict on one answer. This calls nobody."""
        return self._transport.json("POST", scoped(scope, "/scorers/try-judge/preflight"), body=body)


class ScorersControlsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, scope: ComparisonScope, scorer_id: str, /) -> Envelope[types.ControlsReport]:
        """Read a judge's controls. They come with the verdicts of their newest run."""
        return self._transport.json("GET", scoped(scope, "/scorers/{}/controls", scorer_id))

    def set(
        self, scope: ComparisonScope, scorer_id: str, /, **body: Unpack[types.Controls]
    ) -> Envelope[types.ControlsReport]:
        """Give a judge other controls. They then count as not run."""
        return self._transport.json("PUT", scoped(scope, "/scorers/{}/controls", scorer_id), body=body)

    def run(
        self,
        scope: ComparisonScope,
        scorer_id: str,
        /,
        *,
        idempotency_key: str,
        **body: Unpack[types.ApprovedControlsRun],
    ) -> Envelope[types.ControlsReport]:
        """Run a judge's controls. This makes four paid calls, and answers when they end."""
        return self._transport.json(
            "POST", scoped(scope, "/scorers/{}/controls", scorer_id), idempotency_key=idempotency_key, body=body
        )

    def preflight(self, scope: ComparisonScope, scorer_id: str, /) -> Envelope[types.Quote]:
        """Price a judge's controls. This calls nobody."""
        return self._transport.json("POST", scoped(scope, "/scorers/{}/controls/preflight", scorer_id))


class ScorersKnownVerdictsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, scope: ComparisonScope, scorer_id: str, /) -> Envelope[types.JudgeRecord]:
        """Read a judge's record. It says how the judge fared on known verdicts, and in audits."""
        return self._transport.json("GET", scoped(scope, "/scorers/{}/known-verdicts", scorer_id))

    def set(
        self, scope: ComparisonScope, scorer_id: str, /, **body: Unpack[types.KnownAnswers]
    ) -> Envelope[types.JudgeRecord]:
        """Give a judge answers with known verdicts. They replace any earlier ones, and this calls nobody."""
        return self._transport.json("PUT", scoped(scope, "/scorers/{}/known-verdicts", scorer_id), body=body)

    def run(
        self,
        scope: ComparisonScope,
        scorer_id: str,
        /,
        *,
        idempotency_key: str,
        **body: Unpack[types.ApprovedControlsRun],
    ) -> Envelope[types.JudgeRecord]:
        """Ask a judge about its known answers. It pays for those without a verdict, and waits for them."""
        return self._transport.json(
            "POST", scoped(scope, "/scorers/{}/known-verdicts", scorer_id), idempotency_key=idempotency_key, body=body
        )

    def preflight(self, scope: ComparisonScope, scorer_id: str, /) -> Envelope[types.Quote]:
        """Price a judge's verdicts on its known answers. This calls nobody."""
        return self._transport.json("POST", scoped(scope, "/scorers/{}/known-verdicts/preflight", scorer_id))


class ScorersApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.judge_trials = ScorersJudgeTrialsApi(transport)
        self.controls = ScorersControlsApi(transport)
        self.known_verdicts = ScorersKnownVerdictsApi(transport)

    def propose(
        self, scope: ComparisonScope, comparison_id: str, ver: int, /, **query: Unpack[types.ScorersProposeQuery]
    ) -> Envelope[types.OfferedScorer]:
        """Get the scorer that a sample calls for. It goes into a plan as it is, and needs no saving."""
        return self._transport.json(
            "GET", scoped(scope, "/comparisons/{}/samples/{}/scorer", comparison_id, ver), query=query
        )

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.ScorersListQuery]
    ) -> Envelope[types.ScorersListData]:
        """List the scorers on offer. Each one goes into a plan as it is."""
        return self._transport.json("GET", scoped(scope, "/scorers"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.ScorersListQuery]
    ) -> Iterator[types.OfferedScorer]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/scorers"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewScorer]) -> Envelope[types.OfferedScorer]:
        """Save checks, a judge or both. Settings that are on offer already answer with that scorer, unchanged."""
        return self._transport.json("POST", scoped(scope, "/scorers"), body=body)

    def try_match(self, scope: ComparisonScope, /, **body: Unpack[types.MatchAttempt]) -> Envelope[types.MatchResult]:
        """Try a label matcher's settings on an answer that you type."""
        return self._transport.json("POST", scoped(scope, "/scorers/try"), body=body)

    def try_checks(
        self, scope: ComparisonScope, /, **body: Unpack[types.ChecksTrial]
    ) -> Envelope[types.ChecksTrialResult]:
        """Try checks on a typed or stored answer. This calls no model, and saves nothing."""
        return self._transport.json("POST", scoped(scope, "/scorers/try-checks"), body=body)

    def get(self, scope: ComparisonScope, scorer_id: str, /) -> Envelope[types.OfferedScorer]:
        """Read a scorer."""
        return self._transport.json("GET", scoped(scope, "/scorers/{}", scorer_id))

    def retire(self, scope: ComparisonScope, scorer_id: str, /) -> Envelope[types.RetiredScorer]:
        """Take a scorer off offer. Runs that used it keep their own copy."""
        return self._transport.json("DELETE", scoped(scope, "/scorers/{}", scorer_id))


class ConnectionsBoundsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def confirm(
        self, scope: ComparisonScope, connection_id: str, /, **body: Unpack[types.NewBound]
    ) -> Envelope[types.Connection]:
        """Confirm a model's prices and limits for 90 days. Rates are USD per million tokens."""
        return self._transport.json("POST", scoped(scope, "/connections/{}/bounds", connection_id), body=body)

    def remove(
        self, scope: ComparisonScope, connection_id: str, /, **query: Unpack[types.ConnectionsBoundsRemoveQuery]
    ) -> Envelope[types.Connection]:
        """Remove a model's prices. It can then not be compared, and its live traffic reads as unpriced."""
        return self._transport.json("DELETE", scoped(scope, "/connections/{}/bounds", connection_id), query=query)

    def suggest(
        self, scope: ComparisonScope, connection_id: str, /, **query: Unpack[types.ConnectionsBoundsSuggestQuery]
    ) -> Envelope[types.BoundSuggestion]:
        """Look a model up in the built-in price catalog."""
        return self._transport.json(
            "GET", scoped(scope, "/connections/{}/bounds/suggestion", connection_id), query=query
        )


class ConnectionsGrantsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def set(
        self, scope: ComparisonScope, connection_id: str, /, **body: Unpack[types.ConnectionGrants]
    ) -> Envelope[types.Connection]:
        """Replace what this environment may use a connection for."""
        return self._transport.json("PUT", scoped(scope, "/connections/{}/grants", connection_id), body=body)


class ConnectionsModelsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, connection_id: str, /, **query: Unpack[types.ConnectionsModelsListQuery]
    ) -> Envelope[types.ConnectionsModelsListData]:
        """List the models that the provider offers. Asking is free."""
        return self._transport.json("GET", scoped(scope, "/connections/{}/models", connection_id), query=query)

    def list_all(
        self, scope: ComparisonScope, connection_id: str, /, **query: Unpack[types.ConnectionsModelsListQuery]
    ) -> Iterator[types.OfferedModel]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/connections/{}/models", connection_id), query)


class ConnectionsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.bounds = ConnectionsBoundsApi(transport)
        self.grants = ConnectionsGrantsApi(transport)
        self.models = ConnectionsModelsApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.ConnectionsListQuery]
    ) -> Envelope[types.ConnectionsListData]:
        """List the workspace's connections. Grants are this environment's, and prices need `cost.read`."""
        return self._transport.json("GET", scoped(scope, "/connections"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.ConnectionsListQuery]
    ) -> Iterator[types.Connection]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/connections"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewConnection]) -> Envelope[types.Connection]:
        """Add a connection to a provider. Nothing is sent to it yet."""
        return self._transport.json("POST", scoped(scope, "/connections"), body=body)

    def get(self, scope: ComparisonScope, connection_id: str, /) -> Envelope[types.Connection]:
        """Read a connection."""
        return self._transport.json("GET", scoped(scope, "/connections/{}", connection_id))

    def update(
        self, scope: ComparisonScope, connection_id: str, /, **body: Unpack[types.ConnectionChange]
    ) -> Envelope[types.Connection]:
        """Change a connection. It needs `config.write` in every environment that holds a grant on it."""
        return self._transport.json("PATCH", scoped(scope, "/connections/{}", connection_id), body=body)

    def archive(
        self, scope: ComparisonScope, connection_id: str, /, **body: Unpack[types.ArchiveChange]
    ) -> Envelope[types.ArchiveEntry]:
        """Archive a connection throughout the workspace, or put it back. Its key and grants stay."""
        return self._transport.json("PUT", scoped(scope, "/connections/{}/archive", connection_id), body=body)

    def test(
        self, scope: ComparisonScope, connection_id: str, /, **body: Unpack[types.ModelName]
    ) -> Envelope[types.ConnectionTest]:
        """Test a model. It makes one paid call of at most 16 output tokens, or 1,024 if it may reason."""
        return self._transport.json("POST", scoped(scope, "/connections/{}/test", connection_id), body=body)


class ContentObjectsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(self, scope: ComparisonScope, file: bytes | BinaryIO, /) -> Envelope[types.ContentObject]:
        """Store exact bytes, up to 2 MB. A sample can then name them as a case's reference notes."""
        return self._transport.json("POST", scoped(scope, "/content-objects"), file=file)

    def get(self, scope: ComparisonScope, content_id: str, /) -> bytes:
        """Read a content object's bytes."""
        return self._transport.download("GET", scoped(scope, "/content-objects/{}", content_id))


class DatasetsVersionsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(
        self, scope: ComparisonScope, dataset_id: str, /, **body: Unpack[types.DatasetChange]
    ) -> Envelope[types.DatasetVersion]:
        """Publish a dataset's next version. A change that changes nothing answers with the current one."""
        return self._transport.json("POST", scoped(scope, "/datasets/{}/versions", dataset_id), body=body)

    def get(
        self, scope: ComparisonScope, dataset_id: str, ver: int, /, **query: Unpack[types.DatasetsVersionsGetQuery]
    ) -> Envelope[types.Dataset]:
        """Read one version of a dataset."""
        return self._transport.json("GET", scoped(scope, "/datasets/{}/versions/{}", dataset_id, ver), query=query)


class DatasetsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.versions = DatasetsVersionsApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.DatasetsListQuery]
    ) -> Envelope[types.DatasetsListData]:
        """List datasets, each at its current version."""
        return self._transport.json("GET", scoped(scope, "/datasets"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.DatasetsListQuery]
    ) -> Iterator[types.DatasetVersion]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/datasets"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewDataset]) -> Envelope[types.DatasetVersion]:
        """Create a dataset. Its examples become version 1."""
        return self._transport.json("POST", scoped(scope, "/datasets"), body=body)

    def get(
        self, scope: ComparisonScope, dataset_id: str, /, **query: Unpack[types.DatasetsGetQuery]
    ) -> Envelope[types.Dataset]:
        """Read a dataset's current version."""
        return self._transport.json("GET", scoped(scope, "/datasets/{}", dataset_id), query=query)

    def change(
        self, scope: ComparisonScope, dataset_id: str, /, **body: Unpack[types.FilingChange]
    ) -> Envelope[types.DatasetVersion]:
        """Rename a dataset, archive it, or put it back. Its versions stay as they are."""
        return self._transport.json("POST", scoped(scope, "/datasets/{}/change", dataset_id), body=body)

    def save_as_case(
        self, scope: ComparisonScope, dataset_id: str, /, **body: Unpack[types.ExampleToSave]
    ) -> Envelope[types.DatasetVersion]:
        """Save an authored example as a test case. In the next version it is a saved_case example."""
        return self._transport.json("POST", scoped(scope, "/datasets/{}/save-as-case", dataset_id), body=body)


class DraftsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, /, **query: Unpack[types.DraftsListQuery]) -> Envelope[types.DraftsListData]:
        """List draft revisions. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/drafts"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.DraftsListQuery]) -> Iterator[types.Draft]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/drafts"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewDraft]) -> Envelope[types.Draft]:
        """Save a draft revision. It changes no traffic. Saving the newest draft again answers with it."""
        return self._transport.json("POST", scoped(scope, "/drafts"), body=body)

    def get(self, scope: ComparisonScope, revision: int, /) -> Envelope[types.Draft]:
        """Read a draft revision. Its `changes` lead from the live release to it."""
        return self._transport.json("GET", scoped(scope, "/drafts/{}", revision))

    def archive(
        self, scope: ComparisonScope, revision: int, /, **body: Unpack[types.ArchiveChange]
    ) -> Envelope[types.ArchiveEntry]:
        """Archive a draft, or put it back. Its releases and definitions go on working."""
        return self._transport.json("PUT", scoped(scope, "/drafts/{}/archive", revision), body=body)

    def changes(
        self, scope: ComparisonScope, revision: int, to: int, /, **query: Unpack[types.DraftsChangesQuery]
    ) -> Envelope[types.DraftsChangesData]:
        """List what changes from one draft revision to another."""
        return self._transport.json("GET", scoped(scope, "/drafts/{}/changes/{}", revision, to), query=query)

    def changes_all(
        self, scope: ComparisonScope, revision: int, to: int, /, **query: Unpack[types.DraftsChangesQuery]
    ) -> Iterator[types.FieldChange]:
        """Every item that `changes` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/drafts/{}/changes/{}", revision, to), query)


class ErasuresApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.ErasureRequest]) -> Envelope[types.ErasureReport]:
        """Erase a text's matches, a case or a run's content, for good. It answers once the content is gone. Counts, costs, verdicts, decisions and digests stay."""
        return self._transport.json("POST", scoped(scope, "/erasures"), body=body)

    def preview(self, scope: ComparisonScope, /, **body: Unpack[types.ErasureRequest]) -> Envelope[types.ErasureReport]:
        """Find a text in everything that is stored, or see what erasing a case or a run would take."""
        return self._transport.json("POST", scoped(scope, "/erasures/preview"), body=body)


class InsightsRequestsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.InsightsRequestsListQuery]
    ) -> Envelope[types.InsightsRequestsListData]:
        """List the records of live requests, newest first. They hold no content."""
        return self._transport.json("GET", scoped(scope, "/insights/requests"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.InsightsRequestsListQuery]
    ) -> Iterator[types.TrafficRequest]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/insights/requests"), query)


class InsightsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.requests = InsightsRequestsApi(transport)

    def get(self, scope: ComparisonScope, /, **query: Unpack[types.InsightsGetQuery]) -> Envelope[types.Insights]:
        """Read live traffic over a window. Gives spend, requests, errors and latency by period, route and release."""
        return self._transport.json("GET", scoped(scope, "/insights"), query=query)


class InvitationsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.InvitationsListQuery]
    ) -> Envelope[types.InvitationsListData]:
        """List open invitations."""
        return self._transport.json("GET", scoped(scope, "/invitations"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.InvitationsListQuery]
    ) -> Iterator[types.Invitation]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/invitations"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewInvitation]) -> Envelope[types.InvitationLink]:
        """Invite someone. The link is shown once, and you pass it on. A key must never expire and must hold every permission that it offers, and it cannot invite an owner."""
        return self._transport.json("POST", scoped(scope, "/invitations"), body=body)

    def revoke(self, scope: ComparisonScope, invitation_id: str, /) -> Envelope[types.Invitation]:
        """Revoke an invitation."""
        return self._transport.json("DELETE", scoped(scope, "/invitations/{}", invitation_id))


class KeysApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, /, **query: Unpack[types.KeysListQuery]) -> Envelope[types.KeysListData]:
        """List keys, without their secrets. Working ones come first."""
        return self._transport.json("GET", scoped(scope, "/keys"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.KeysListQuery]) -> Iterator[types.ApiKey]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/keys"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewKey]) -> Envelope[types.KeySecret]:
        """Make a key. Its secret is shown once. A calling key needs `members.manage`, and the new one holds no more than it, expires no later, and is revoked with it."""
        return self._transport.json("POST", scoped(scope, "/keys"), body=body)

    def revoke(self, scope: ComparisonScope, key_id: str, /) -> Envelope[types.ApiKey]:
        """Revoke a key. Every key and invitation that was made with it ends too. Any key may revoke itself."""
        return self._transport.json("DELETE", scoped(scope, "/keys/{}", key_id))


class LedgerApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, /, **query: Unpack[types.LedgerListQuery]) -> Envelope[types.LedgerListData]:
        """List what money was set aside for. Entries with a charge to settle come first, then the newest."""
        return self._transport.json("GET", scoped(scope, "/ledger"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.LedgerListQuery]
    ) -> Iterator[types.LedgerEntry]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/ledger"), query)

    def get(
        self, scope: ComparisonScope, allocation_id: str, /, **query: Unpack[types.LedgerGetQuery]
    ) -> Envelope[types.LedgerDetail]:
        """Read a ledger entry. Its calls come a page at a time."""
        return self._transport.json("GET", scoped(scope, "/ledger/{}", allocation_id), query=query)

    def settle_all(
        self, scope: ComparisonScope, allocation_id: str, /, **body: Unpack[types.SettleAll]
    ) -> Envelope[types.LedgerEntry]:
        """Settle all of an entry's uncertain charges with one total, or correct all of its settled ones."""
        return self._transport.json("POST", scoped(scope, "/ledger/{}/bulk-settlements", allocation_id), body=body)

    def settle(
        self, scope: ComparisonScope, allocation_id: str, /, **body: Unpack[types.Settle]
    ) -> Envelope[types.LedgerEntry]:
        """Settle an uncertain charge against the provider's invoice, or correct a settlement. The answer itself stays unpriced."""
        return self._transport.json("POST", scoped(scope, "/ledger/{}/settlements", allocation_id), body=body)


class MembersApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.MembersListQuery]
    ) -> Envelope[types.MembersListData]:
        """List the environment's members, by name."""
        return self._transport.json("GET", scoped(scope, "/members"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.MembersListQuery]) -> Iterator[types.Member]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/members"), query)

    def set(
        self, scope: ComparisonScope, user_id: str, /, **body: Unpack[types.MemberChange]
    ) -> Envelope[types.Member]:
        """Set a member's role and content grant. A key gives only permissions that it holds, and never makes an owner. One that expires can only take permissions away."""
        return self._transport.json("PUT", scoped(scope, "/members/{}", user_id), body=body)

    def remove(self, scope: ComparisonScope, user_id: str, /) -> Envelope[types.Member]:
        """Remove a member from this environment. Their management keys end, and their runtime keys stay."""
        return self._transport.json("DELETE", scoped(scope, "/members/{}", user_id))


class ReleasesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.ReleasesListQuery]
    ) -> Envelope[types.ReleasesListData]:
        """List releases. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/releases"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.ReleasesListQuery]) -> Iterator[types.Release]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/releases"), query)

    def deploy(self, scope: ComparisonScope, /, **body: Unpack[types.Deploy]) -> Envelope[types.Head]:
        """Deploy a release. Traffic has moved once the answer's state is `applied`."""
        return self._transport.json("POST", scoped(scope, "/releases/deploy"), body=body)

    def head(self, scope: ComparisonScope, /) -> Envelope[types.Head]:
        """Read which release is live. It also gives the revision that a deploy or rollback must expect."""
        return self._transport.json("GET", scoped(scope, "/releases/head"))

    def history(
        self, scope: ComparisonScope, /, **query: Unpack[types.ReleasesHistoryQuery]
    ) -> Envelope[types.ReleasesHistoryData]:
        """List deploys and rollbacks. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/releases/history"), query=query)

    def history_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.ReleasesHistoryQuery]
    ) -> Iterator[types.Deployment]:
        """Every item that `history` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/releases/history"), query)

    def rollback(self, scope: ComparisonScope, /, **body: Unpack[types.Rollback]) -> Envelope[types.Head]:
        """Roll back to a release that has been live before. No evidence check holds it up."""
        return self._transport.json("POST", scoped(scope, "/releases/rollback"), body=body)

    def get(self, scope: ComparisonScope, release_id: str, /) -> Envelope[types.Release]:
        """Read a release."""
        return self._transport.json("GET", scoped(scope, "/releases/{}", release_id))


class RolloutsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.RolloutsListQuery]
    ) -> Envelope[types.RolloutsListData]:
        """List rollouts. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/rollouts"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.RolloutsListQuery]
    ) -> Iterator[types.RolloutSummary]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/rollouts"), query)

    def start(self, scope: ComparisonScope, /, **body: Unpack[types.NewRollout]) -> Envelope[types.Rollout]:
        """Start a rollout. It passes the checks of a deploy, and the release is live from its last stage. If the answer is lost, list the rollouts."""
        return self._transport.json("POST", scoped(scope, "/rollouts"), body=body)

    def get(self, scope: ComparisonScope, rollout_id: str, /) -> Envelope[types.Rollout]:
        """Read a rollout, with its guards."""
        return self._transport.json("GET", scoped(scope, "/rollouts/{}", rollout_id))

    def advance(
        self, scope: ComparisonScope, rollout_id: str, /, **body: Unpack[types.RolloutAdvance]
    ) -> Envelope[types.Rollout]:
        """End a rollout's stage now. After the last one, it is complete."""
        return self._transport.json("POST", scoped(scope, "/rollouts/{}/advance", rollout_id), body=body)

    def end_watch(self, scope: ComparisonScope, rollout_id: str, /) -> Envelope[types.Rollout]:
        """End the guards and live quality that went on after a rollout was complete."""
        return self._transport.json("POST", scoped(scope, "/rollouts/{}/end-watch", rollout_id))

    def pause(self, scope: ComparisonScope, rollout_id: str, /) -> Envelope[types.Rollout]:
        """Hold a rollout in its stage. Its guards go on."""
        return self._transport.json("POST", scoped(scope, "/rollouts/{}/pause", rollout_id))

    def resume(self, scope: ComparisonScope, rollout_id: str, /) -> Envelope[types.Rollout]:
        """Let a paused rollout go on."""
        return self._transport.json("POST", scoped(scope, "/rollouts/{}/resume", rollout_id))

    def rollback(self, scope: ComparisonScope, rollout_id: str, /) -> Envelope[types.Rollout]:
        """Send all traffic back to the previous release."""
        return self._transport.json("POST", scoped(scope, "/rollouts/{}/rollback", rollout_id))


class RunsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, /, **query: Unpack[types.RunsListQuery]) -> Envelope[types.RunsListData]:
        """List the runs of every comparison. The newest comes first."""
        return self._transport.json("GET", scoped(scope, "/runs"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.RunsListQuery]) -> Iterator[types.Run]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/runs"), query)


class SettingsNamesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def update(
        self, scope: ComparisonScope, /, **body: Unpack[types.ScopeNames]
    ) -> Envelope[types.EnvironmentSettings]:
        """Rename the environment or a scope above it. What is left out stays as it is."""
        return self._transport.json("PATCH", scoped(scope, "/settings/names"), body=body)


class SettingsProtectionApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def set(
        self, scope: ComparisonScope, /, **body: Unpack[types.ProtectionSetting]
    ) -> Envelope[types.EnvironmentSettings]:
        """Protect the environment, or lift its protection. It needs `members.manage`."""
        return self._transport.json("PUT", scoped(scope, "/settings/protection"), body=body)


class SettingsSampleLimitApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def set(
        self, scope: ComparisonScope, /, **body: Unpack[types.SampleLimitSetting]
    ) -> Envelope[types.EnvironmentSettings]:
        """Set the most cases that a sample may hold, throughout the workspace."""
        return self._transport.json("PUT", scoped(scope, "/settings/sample-limit"), body=body)


class SettingsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.names = SettingsNamesApi(transport)
        self.protection = SettingsProtectionApi(transport)
        self.sample_limit = SettingsSampleLimitApi(transport)

    def get(self, scope: ComparisonScope, /) -> Envelope[types.EnvironmentSettings]:
        """Read the environment's settings."""
        return self._transport.json("GET", scoped(scope, "/settings"))


class StorageRetentionApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def set(self, scope: ComparisonScope, /, **body: Unpack[types.Retention]) -> Envelope[types.Retention]:
        """Set how long run content and traffic records are kept. What is older goes within minutes."""
        return self._transport.json("PUT", scoped(scope, "/storage/retention"), body=body)


class StorageApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.retention = StorageRetentionApi(transport)

    def get(self, scope: ComparisonScope, /) -> Envelope[types.Storage]:
        """Read what is stored, and for how long."""
        return self._transport.json("GET", scoped(scope, "/storage"))


class TestCasesServedModelsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, scope: ComparisonScope, /) -> Envelope[types.ServedModels]:
        """List the models that served the test cases' answers, and whether the live release serves each."""
        return self._transport.json("GET", scoped(scope, "/test-cases/served-models"))

    def add_route(self, scope: ComparisonScope, /, **body: Unpack[types.ServedRoute]) -> Envelope[types.AddedRoute]:
        """Add a live route that serves a log's model as it is. It is refused if it would move any traffic."""
        return self._transport.json("POST", scoped(scope, "/test-cases/served-models"), body=body)


class TestCasesVersionsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def create(
        self, scope: ComparisonScope, case_id: str, /, **body: Unpack[types.CaseRevision]
    ) -> Envelope[types.CaseDetail]:
        """Edit a test case. Changed content makes a new version; earlier ones stay as they are."""
        return self._transport.json("POST", scoped(scope, "/test-cases/{}/versions", case_id), body=body)

    def get(self, scope: ComparisonScope, case_id: str, version: int, /) -> Envelope[types.CaseDetail]:
        """Read one version of a test case."""
        return self._transport.json("GET", scoped(scope, "/test-cases/{}/versions/{}", case_id, version))


class TestCasesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.served_models = TestCasesServedModelsApi(transport)
        self.versions = TestCasesVersionsApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.TestCasesListQuery]
    ) -> Envelope[types.TestCasesListData]:
        """List test cases. The newest file or case comes first."""
        return self._transport.json("GET", scoped(scope, "/test-cases"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.TestCasesListQuery]
    ) -> Iterator[types.CaseSummary]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/test-cases"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewCases]) -> Envelope[types.Added]:
        """Add test cases. All are saved or none, and one that the gateway already holds is returned as it is."""
        return self._transport.json("POST", scoped(scope, "/test-cases"), body=body)

    def change(self, scope: ComparisonScope, /, **body: Unpack[types.CaseChange]) -> Envelope[types.CasesChanged]:
        """Mark, tag or archive many test cases at once."""
        return self._transport.json("POST", scoped(scope, "/test-cases/change"), body=body)

    def draw(self, scope: ComparisonScope, /, **body: Unpack[types.CaseDraw]) -> Envelope[types.Drawn]:
        """Draw a sample of test cases. It saves nothing, and the same seed gives the same cases."""
        return self._transport.json("POST", scoped(scope, "/test-cases/draw"), body=body)

    def export(self, scope: ComparisonScope, /, **query: Unpack[types.TestCasesExportQuery]) -> bytes:
        """Export test cases as CSV. The file imports back to the same cases, and the export is audited."""
        return self._transport.download("GET", scoped(scope, "/test-cases/export"), query=query)

    def import_(
        self, scope: ComparisonScope, file: bytes | BinaryIO, /, **query: Unpack[types.TestCasesImportQuery]
    ) -> Envelope[types.Imported]:
        """Import a file of test cases, or draw them from a log. The body is a CSV, TSV, xlsx, JSON, JSON Lines or YAML file, and may be gzipped."""
        return self._transport.json("POST", scoped(scope, "/test-cases/import"), file=file, query=query)

    def get(self, scope: ComparisonScope, case_id: str, /) -> Envelope[types.CaseDetail]:
        """Read a test case's current version."""
        return self._transport.json("GET", scoped(scope, "/test-cases/{}", case_id))


class TrialsApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def run(
        self, scope: ComparisonScope, /, *, idempotency_key: str, **body: Unpack[types.ApprovedTrial]
    ) -> Envelope[types.TrialResult]:
        """Try one case on one configuration. This makes one paid call, and answers when it ends."""
        return self._transport.json("POST", scoped(scope, "/trials"), idempotency_key=idempotency_key, body=body)

    def preflight(self, scope: ComparisonScope, /, **body: Unpack[types.Trial]) -> Envelope[types.Quote]:
        """Price a trial. This calls nobody."""
        return self._transport.json("POST", scoped(scope, "/trials/preflight"), body=body)


class WebhooksDeliveriesApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.WebhooksDeliveriesListQuery]
    ) -> Envelope[types.WebhooksDeliveriesListData]:
        """List the last 45 days' deliveries, newest first."""
        return self._transport.json("GET", scoped(scope, "/webhooks/deliveries"), query=query)

    def list_all(
        self, scope: ComparisonScope, /, **query: Unpack[types.WebhooksDeliveriesListQuery]
    ) -> Iterator[types.WebhookDelivery]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/webhooks/deliveries"), query)


class WebhooksApi:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.deliveries = WebhooksDeliveriesApi(transport)

    def list(
        self, scope: ComparisonScope, /, **query: Unpack[types.WebhooksListQuery]
    ) -> Envelope[types.WebhooksListData]:
        """List the environment's webhooks."""
        return self._transport.json("GET", scoped(scope, "/webhooks"), query=query)

    def list_all(self, scope: ComparisonScope, /, **query: Unpack[types.WebhooksListQuery]) -> Iterator[types.Webhook]:
        """Every item that `list` gives, fetched a page at a time."""
        return paginate(self._transport, scoped(scope, "/webhooks"), query)

    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewWebhook]) -> Envelope[types.CreatedWebhook]:
        """Add a webhook. Its signing secret is in this answer only."""
        return self._transport.json("POST", scoped(scope, "/webhooks"), body=body)

    def remove(self, scope: ComparisonScope, webhook_id: str, /) -> Envelope[types.Webhook]:
        """Remove a webhook, with its log and whatever was waiting to be sent."""
        return self._transport.json("DELETE", scoped(scope, "/webhooks/{}", webhook_id))

    def update(
        self, scope: ComparisonScope, webhook_id: str, /, **body: Unpack[types.WebhookChange]
    ) -> Envelope[types.Webhook]:
        """Change a webhook. What is left out stays as it is."""
        return self._transport.json("PATCH", scoped(scope, "/webhooks/{}", webhook_id), body=body)

    def rotate_secret(self, scope: ComparisonScope, webhook_id: str, /) -> Envelope[types.CreatedWebhook]:
        """Make a new signing secret. It is in this answer only. For a day, the old one signs messages too."""
        return self._transport.json("POST", scoped(scope, "/webhooks/{}/secret", webhook_id))

    def test(self, scope: ComparisonScope, webhook_id: str, /) -> Envelope[types.WebhookDelivery]:
        """Send a test event now. It is tried once, and the answer says how it went."""
        return self._transport.json("POST", scoped(scope, "/webhooks/{}/test", webhook_id))


class Api:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.identity = IdentityApi(transport)
        self.archive = ArchiveApi(transport)
        self.audit = AuditApi(transport)
        self.budget = BudgetApi(transport)
        self.captures = CapturesApi(transport)
        self.comparison_definitions = ComparisonDefinitionsApi(transport)
        self.comparisons = ComparisonsApi(transport)
        self.scorers = ScorersApi(transport)
        self.connections = ConnectionsApi(transport)
        self.content_objects = ContentObjectsApi(transport)
        self.datasets = DatasetsApi(transport)
        self.drafts = DraftsApi(transport)
        self.erasures = ErasuresApi(transport)
        self.insights = InsightsApi(transport)
        self.invitations = InvitationsApi(transport)
        self.keys = KeysApi(transport)
        self.ledger = LedgerApi(transport)
        self.members = MembersApi(transport)
        self.releases = ReleasesApi(transport)
        self.rollouts = RolloutsApi(transport)
        self.runs = RunsApi(transport)
        self.settings = SettingsApi(transport)
        self.storage = StorageApi(transport)
        self.test_cases = TestCasesApi(transport)
        self.trials = TrialsApi(transport)
        self.webhooks = WebhooksApi(transport)
