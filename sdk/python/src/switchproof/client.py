"""The client: every generated operation, and the few calls that are written by hand."""

import json
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict, TypeVar, Unpack, cast, overload

import httpx

from .generated import api, types
from .transport import ComparisonScope, Envelope, Transport, scoped

T = TypeVar("T")
Model = str | types.NamedModel
"""A model's name, or the name with its prompt, parameters, price or connection."""

GOING = ("queued", "arms_running", "scoring", "running")

Cohort = TypedDict(
    "Cohort",
    {
        "from": str,
        "to": str,
        "release_id": NotRequired[str | None],
        "read_context": NotRequired[types.ReadContext | None],
    },
)
"""The live traffic, in a UTC window, over which to project a run's cost difference."""


class CompareResult(types.Launched, types.Conclusion):
    """What `Client.compare` found, and the ids with which to read more."""


class Comparisons(api.ComparisonsApi):
    def run(self, scope: ComparisonScope, comparison: str, run: str) -> Envelope[types.Run]:
        """Read a run's state, progress and spend."""
        return self.runs.get(scope, comparison, run)

    def results(
        self, scope: ComparisonScope, comparison: str, run: str, *, cohort: Cohort | None = None
    ) -> Envelope[types.Results]:
        """Read a run's outcome, gaps and cost. It calls no provider."""
        query = {
            f"cohort_{name}": json.dumps(value) if isinstance(value, dict) else value
            for name, value in (cohort or {}).items()
        }
        path = scoped(scope, "/comparisons/{}/runs/{}/results", comparison, run)
        return self._transport.json("GET", path, query=query)

    def wait(
        self, scope: ComparisonScope, comparison: str, run: str, *, timeout_seconds: float = math.inf
    ) -> Envelope[types.Run]:
        """Read a run until it has ended. On a `TimeoutError` the run itself goes on."""
        return _read_until(
            lambda: self.run(scope, comparison, run), lambda read: read["state"] not in GOING, timeout_seconds
        )

    def wait_for_shortlist(
        self, scope: ComparisonScope, comparison: str, shortlist: str, *, timeout_seconds: float = math.inf
    ) -> Envelope[types.Shortlist]:
        """Read a shortlist until it has ended. On a `TimeoutError` the shortlist itself goes on."""
        return _read_until(
            lambda: self.shortlists.get(scope, comparison, shortlist),
            lambda read: read["state"] not in GOING,
            timeout_seconds,
        )


def _read_until(read: Callable[[], Envelope[T]], has_ended: Callable[[T], bool], timeout_seconds: float) -> Envelope[T]:
    """Pauses for a tenth of the time so far, so that a short run is not kept waiting and a long one is read seldom."""
    started = time.monotonic()
    while not has_ended((answer := read())["data"]):
        waited = time.monotonic() - started
        if waited >= timeout_seconds:
            raise TimeoutError(f"It has not ended after {timeout_seconds} seconds, and goes on without you.")
        time.sleep(min(max(waited / 10, 0.025), 1.0, timeout_seconds - waited))
    return answer


class Releases(api.ReleasesApi):
    @overload
    def create(self, scope: ComparisonScope, /, **body: Unpack[types.NewRelease]) -> Envelope[types.Release]: ...

    @overload
    def create(
        self, org: str, ws: str, app: str, gw: str, env: str, **body: Unpack[types.NewRelease]
    ) -> Envelope[types.Release]: ...

    def create(self, *ids: Any, **body: Any) -> Envelope[types.Release]:
        """Create a release, which changes no traffic. If no answer comes, list the releases before you try again."""
        if ids and not isinstance(ids[0], str):
            (ids,) = ids
        named = {name: body.pop(name) for name in ComparisonScope._fields if name in body}
        return self._transport.json("POST", scoped(ComparisonScope(*ids, **named), "/releases"), body=body)


class Client(api.Api):
    """The URL and the management key default to SWITCHPROOF_BASE_URL and SWITCHPROOF_API_KEY."""

    comparisons: Comparisons
    releases: Releases

    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        timeout_seconds: float = 150,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        http = httpx.Client(
            base_url=_setting(base_url, "base_url"),
            headers={"Authorization": f"Bearer {_setting(api_key, 'api_key')}"},
            timeout=timeout_seconds,
            transport=transport,
        )
        super().__init__(Transport(http))
        self.comparisons = Comparisons(self._transport)
        self.releases = Releases(self._transport)

    def scope(self) -> ComparisonScope:
        """Ask which environment the key belongs to."""
        ids = self.identity.get()["data"]["scope"]
        return ComparisonScope(ids["org"], ids["workspace"], ids["app"], ids["gateway"], ids["environment"])

    def compare(
        self,
        scope: ComparisonScope,
        file: str | os.PathLike[str],
        /,
        *,
        candidates: Sequence[Model],
        ceiling_usd: float | Decimal | str,
        baseline: Model | None = None,
        judge: Model | None = None,
        name: str | None = None,
        checks: Sequence[types.Check] = (),
        rule: Mapping[str, Any] | None = None,
        max_cases: int | None = None,
        import_options: types.TestCasesImportQuery | None = None,
        fill_gaps: bool = False,
        timeout_seconds: float = math.inf,
    ) -> CompareResult:
        """Import a log or spreadsheet, try the candidates on it, and wait for the verdict.

        It spends `ceiling_usd` at most, and proposes whatever is left out. Called again, after a crash or a timeout,
        it finds the same comparison and buys nothing. With `fill_gaps` it then buys the answers that are missing.
        """
        if isinstance(candidates, str):
            raise TypeError("Give the candidates as a list.")
        ceiling_micro_usd = _micro_usd(ceiling_usd)
        with open(file, "rb") as opened:
            query: types.TestCasesImportQuery = {"file_name": Path(file).name, **(import_options or {})}
            imported = self.test_cases.import_(scope, opened, **query)["data"]
        preparation: types.Preparation = {
            "name": name,
            "cases": [case["case_id"] for case in imported["cases"]],
            "baseline": None if baseline is None else _named(baseline),
            "candidates": [_named(candidate) for candidate in candidates],
            "judge": None if judge is None else _named(judge),
            "checks": list(checks),
            # The server puts the comparison's own kind in place of this one.
            "rule": None if rule is None else cast(types.Rule, {"kind": "labeled", **rule}),
            "max_cases": max_cases,
            "ceiling_micro_usd": ceiling_micro_usd,
        }
        launched = self.comparisons.launch(scope, preparation, fill_gaps=fill_gaps)["data"]
        launched["notices"][:0] = imported["notices"]

        def read() -> Envelope[types.Conclusion]:
            if run := launched["run_id"]:
                return self.comparisons.runs.conclusion(scope, launched["comparison_id"], run)
            return self.comparisons.shortlists.conclusion(
                scope, launched["comparison_id"], launched["shortlist_id"] or ""
            )

        return {**launched, **_read_until(read, lambda read: read["outcome"] is not None, timeout_seconds)["data"]}

    def close(self) -> None:
        self._transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _named(model: Model) -> types.NamedModel:
    return {"model": model} if isinstance(model, str) else model


def _micro_usd(dollars: float | Decimal | str) -> int:
    try:
        return int(Decimal(str(dollars)) * 1_000_000)
    except (ArithmeticError, ValueError):
        raise ValueError(f"Give ceiling_usd in dollars, like 2.50, and not {dollars!r}.") from None


def _setting(given: str | None, name: str) -> str:
    variable = f"SWITCHPROOF_{name.upper()}"
    if value := (os.environ.get(variable, "") if given is None else given).strip():
        return value
    raise ValueError(f"Pass {name}, or set {variable}.")
