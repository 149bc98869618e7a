"""Times every portal page and API read, and the main writes, on an installation that holds a great deal.

    python3 bench/stored.py target/release/switchproof [--database-url postgres://postgres@127.0.0.1/postgres]

With a URL it needs psql, and works in a database of its own on that server, which it drops afterwards.
"""

import argparse
import contextlib
import html
import itertools
import json
import math
import re
import secrets
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from stored_fill import CASES, DECISION, LARGE_SAMPLE, RECORDS, ROUTES, RUNS, Filled, review
from stored_site import API, Site, provider, throwaway_database

TARGET_MS = 50
# Each request is repeated until it has had its seconds, within these counts.
SECONDS_EACH, FEWEST, MOST = 0.1, 3, 100
# What a form sends is no link, so the crawl is told of it. A search that finds nothing reads the most.
CASE_FILTERS = ["search=refund", "search=nowhere", "tag=escalated", "route=route-3", "critical=true", "cursor=99000"]


@dataclass
class Request:
    name: str
    path: str
    body: Callable[[], Any] | None = None
    # Puts things back after a write, outside the timing.
    tidy: Callable[[Any], object] | None = None
    millis: dict[str, list[float]] = field(default_factory=dict)

    def time(self, site: Site, phase: str) -> None:
        method, body = ("POST", json.dumps(self.body()).encode()) if self.body else ("GET", None)
        started = time.perf_counter()
        _, content = site.send(method, self.path, body, idempotency_key=secrets.token_hex(8))
        self.millis.setdefault(phase, []).append((time.perf_counter() - started) * 1000)
        if self.tidy:
            self.tidy(json.loads(content)["data"])

    def percentile(self, phase: str, percent: int) -> float:
        times = sorted(self.millis.get(phase, [0]))
        return times[math.ceil(len(times) * percent / 100) - 1]

    def worst(self, percent: int) -> float:
        return max(self.percentile(phase, percent) for phase in self.millis)


def name_of(filled: Filled, method: str, path: str) -> str:
    """The same for addresses that differ only in ids and numbers, unless one is of the large sample."""
    large = f" ({LARGE_SAMPLE:,} cases)" if any(id_ in path for id_ in filled.large.ids.values()) else ""
    url = urllib.parse.urlsplit(
        path.replace(filled.site.root, "API ").replace(API, "API ").removeprefix(filled.site.home)
    )
    shape = re.sub(r"\b[a-z]+_\w{12}\b|(?<=/)\d+\b|(?<=/api/types/).*|(?<=/api/operations/).*", "…", url.path) or "/"
    # An export of cases takes seconds, so one is timed and not one for each filter.
    query = [] if shape.endswith("/export") else urllib.parse.parse_qsl(url.query)
    named = [f"{name}={value}" if name in ("search", "filter", "range") else name for name, value in query]
    asked = "&".join(named if len(named) < 4 else ["…"])
    return f"`{method} {shape}{'?' * bool(asked)}{asked}`{large}"


def pages(filled: Filled) -> Iterator[Request]:
    """One page of each kind that links lead to."""
    site, seen = filled.site, set()
    plan = {"baseline": filled.releases["big"], "candidate": filled.drafts["small"], "sample": 1, "ceiling": 500}
    form = urllib.parse.urlencode(plan | {"scorer": filled.scorer["rubric_digest"], "min_pass_count": 1})
    starts = ["", "/cases/export", f"/releases/{filled.adopted}", *(f"/cases?{query}" for query in CASE_FILTERS)]
    for size in (filled.usual, filled.large):
        starts += [size.run, f"{size.comparison}/preflight?{form}", f"{size.run}/review?filter=all&search=nowhere"]
    waiting = [site.home + path for path in starts]
    for path in waiting:
        if (name := name_of(filled, "GET", path)) not in seen:
            seen.add(name)
            response, content = site.send("GET", path)
            is_page = "html" in response.headers.get("content-type", "")
            links = re.findall(r'(?:href|hx-get)="([^"#]+)', content.decode()) if is_page else []
            links = [urllib.parse.urljoin(path, html.unescape(link)) for link in links]
            waiting += [link for link in [*links, response.headers.get("location", "")] if link.startswith(site.home)]
            yield Request(name, path)


def reads(filled: Filled) -> Iterator[Request]:
    """Every GET of the API's own document. One with a parameter that is unknown here stops the benchmark."""
    site, now = filled.site, datetime.now(UTC)
    start, end = (f"{moment:%FT%TZ}" for moment in (now - timedelta(days=30), now))
    queries = {
        "/suggestion": ["model=big"],
        "/test-cases": ["", *CASE_FILTERS],
        "/verdicts": ["", "filter=needs_attention", "search=refund", "search=nowhere"],
        "/results": ["", f"cohort_from={start}&cohort_to={end}"],
        "/insights": ["", f"from={start}&to={end}"],
    }
    numbers = {"ver": 1, "version": 1, "ordinal": 7, "revision": 1, "to": 2}
    for template, methods in json.loads(site.send("GET", "/openapi.json")[1])["paths"].items():
        if "get" not in methods:
            continue
        template = re.sub(r".*/environments/\{\w+}", site.root, template)
        files = ["cells.csv", "report.html", "bundle.json"] if "{file}" in template else [""]
        asked = queries.get(template[template.rindex("/") :], [""])
        for size, file, query in itertools.product((filled.usual, filled.large), files, asked):
            path = f"{template.format(**filled.ids, **size.ids, **numbers, file=file)}?{query}".rstrip("?")
            yield Request(name_of(filled, "GET", path), path)


def writes(filled: Filled) -> Iterator[Request]:
    site, usual, fresh = filled.site, filled.usual, itertools.count()

    def post(path: str, body: Callable[[], Any], tidy: Callable[[Any], object] | None = None) -> Request:
        return Request(name_of(filled, "POST", site.root + path), site.root + path, body, tidy)

    def new_case() -> dict[str, Any]:
        request = {"messages": [{"role": "user", "content": f"New {next(fresh)}"}]}
        return {"cases": [{"request": request, "route": ROUTES[0], "expected_label": "billing 1"}]}

    def new_sample() -> dict[str, Any]:
        return {"cases": filled.large.cases[next(fresh) :][: len(usual.cases)]}

    yield post("/test-cases", new_case)
    yield post("/test-cases/change", lambda: {"case_ids": [filled.ids["case"]], "add_tags": [f"t{next(fresh) % 9}"]})
    yield post("/test-cases/draw", lambda: {"draw": {"size": 50, "seed": next(fresh)}})
    yield post("/drafts", lambda: filled.configurations["small"])
    yield post("/comparisons", lambda: {"name": "Another", "kind": "labeled"})
    yield post("/releases", lambda: {"draft_revision": filled.drafts["small"]})
    yield post("/releases/deploy", lambda: filled.head_change(filled.adopted), lambda _: filled.roll_back())
    yield post(f"{usual.comparison}/samples", new_sample)
    runs = f"{usual.comparison}/runs"
    yield post(
        runs, lambda: filled.approved(usual.comparison, "small"), lambda run: filled.wait_for(f"{runs}/{run['run_id']}")
    )
    for size in (usual, filled.large):
        yield post(f"{size.comparison}/runs/preflight", lambda: filled.plan("small"))
        yield post(f"{size.run}/verdicts", map(review, itertools.cycle(size.cases)).__next__)
        yield post(f"{size.run}/decisions", lambda: DECISION)


def measure(site: Site, requests: list[Request], phase: str) -> None:
    """In rounds, so that a busy moment on the machine does not fall on one request alone."""
    for round_ in range(MOST):
        for request in requests:
            spent = sum(request.millis.get(phase, [])) / 1000
            enough = round_ >= FEWEST and (request.tidy or spent > SECONDS_EACH)
            if not enough and spent < 10 * SECONDS_EACH:
                request.time(site, phase)


def benchmark(filled: Filled) -> list[Request]:
    site = filled.site
    cold = Request(
        f"`GET API /…/results`, first after a restart ({LARGE_SAMPLE:,} cases)",
        f"{site.root}{filled.large.run}/results",
    )
    site.stop()
    site.start()
    cold.time(site, "idle")
    requests = list({request.name: request for request in [*pages(filled), *reads(filled), *writes(filled)]}.values())
    measure(site, requests, "idle")

    going = filled.start(filled.large.comparison, "slow")
    for path in (site.home + going, site.root + going, f"{site.root}{going}/results"):
        requests.append(Request(f"{name_of(filled, 'GET', path)}, of the run that is going", path))
    measure(site, requests, "going")
    if site.api(f"{going}/cancel", {})["canceled_at"] is None:
        print("The run ended before the timing did, so the last two columns are partly idle.\n")
    return [cold, *requests]


def report(filled: Filled, requests: list[Request], rows: int) -> None:
    print("| Request | p50, ms | p99, ms | p50 during a run | p99 during a run |\n|---|--:|--:|--:|--:|")
    for request in sorted(requests, key=lambda request: -request.worst(50))[:rows]:
        cells = itertools.product(("idle", "going"), (50, 99))
        figures = [f"{request.percentile(*cell):,.1f}" if cell[0] in request.millis else "" for cell in cells]
        print(f"| {request.name} | {' | '.join(figures)} |")
    p50, p99 = (sum(request.worst(percent) < TARGET_MS for request in requests) for percent in (50, 99))
    print(
        f"\nStored: {RUNS:,} runs and {CASES:,} cases through the API (the import took {filled.import_seconds:.1f} s), "
        f"and {RECORDS:,} traffic records over 30 days as SQL. Each request is timed up to {MOST} times, "
        f"a slow one less often, so p99 is mostly the slowest seen.\n\n"
        f"{'PostgreSQL' if filled.site.database_url else 'SQLite'}: of {len(requests)} requests, {p99} stay under "
        f"{TARGET_MS} ms at p99 and {p50} at p50, both idle and during a run."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--database-url", help="a PostgreSQL server on which it may create a database")
    parser.add_argument("--rows", type=int, default=30, help="how many of the slowest to list (30)")
    arguments, started = parser.parse_args(), time.monotonic()
    with contextlib.ExitStack() as stack:
        provider_url = stack.enter_context(provider())
        database = arguments.database_url and stack.enter_context(throwaway_database(arguments.database_url))
        site = Site(arguments.binary, Path(stack.enter_context(tempfile.TemporaryDirectory())), database)
        site.start()
        stack.callback(site.stop)
        site.set_up()
        filled = Filled(site, provider_url)
        print(f"Filled in {time.monotonic() - started:.0f} s.", file=sys.stderr)
        report(filled, benchmark(filled), arguments.rows)


if __name__ == "__main__":
    main()
