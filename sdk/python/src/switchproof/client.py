"""The client: every generated operation, and the few calls that are written by hand."""

import json
import math
import os
import time
from collections.abc import Callable
from typing import NotRequired, Self, TypedDict, TypeVar, Unpack

import httpx

from .generated import api, types
from .transport import ComparisonScope, Envelope, Transport, scoped

Ending = TypeVar("Ending", types.Run, types.Shortlist)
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
        return _until_ended(f"Run {run}", lambda: self.run(scope, comparison, run), timeout_seconds)

    def wait_for_shortlist(
        self, scope: ComparisonScope, comparison: str, shortlist: str, *, timeout_seconds: float = math.inf
    ) -> Envelope[types.Shortlist]:
        """Read a shortlist until it has ended. On a `TimeoutError` the shortlist itself goes on."""
        return _until_ended(
            f"Shortlist {shortlist}", lambda: self.shortlists.get(scope, comparison, shortlist), timeout_seconds
        )


def _until_ended(name: str, read: Callable[[], Envelope[Ending]], timeout_seconds: float) -> Envelope[Ending]:
    deadline, pause = time.monotonic() + timeout_seconds, 0.05
    while (answer := read())["data"]["state"] in GOING:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError(f"{name} is still {answer['data']['state']}.")
        time.sleep(min(pause, left))
        pause = min(pause * 2, 1.0)
    return answer


class Releases(api.ReleasesApi):
    def create(
        self, org: str, ws: str, app: str, gw: str, env: str, **body: Unpack[types.NewRelease]
    ) -> Envelope[types.Release]:
        """Create a release, which changes no traffic. If no answer comes, list the releases before you try again."""
        return self._transport.json("POST", scoped(ComparisonScope(org, ws, app, gw, env), "/releases"), body=body)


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

    def close(self) -> None:
        self._transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _setting(given: str | None, name: str) -> str:
    variable = f"SWITCHPROOF_{name.upper()}"
    if value := (os.environ.get(variable, "") if given is None else given).strip():
        return value
    raise ValueError(f"Pass {name}, or set {variable}.")
