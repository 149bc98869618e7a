"""Finding and erasing a text among many cases, and what live traffic notices of it."""

import argparse
import contextlib
import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from busy import Node
from harness import progress
from stored.installation import PERMISSIONS, Site, provider, throwaway_database, until

CASES_PER_FILE = 25_000
SAMPLE = 1000
FINDS = 3
MOST_FIND_SECONDS = 2
MOST_P99_MS = 20
# The prober needs a moment to start, and a percentile needs some requests.
SHORTEST_PROBE_SECONDS = 1
LABELS = ["billing", "returns", "delivery", "access"]
WORDS = ["order", "refund", "parcel", "invoice", "address", "charged", "late", "März", "größer", "注文", "учётная"]
POLICY = "You sort support tickets for an online shop. Follow the policy, and answer with one label. " * 4


def address(number: int) -> str:
    return f"customer.{number}@example.com"


def case_file(numbers: range) -> bytes:
    """Each case is about 1 KB. Its system prompt names a customer, and one in a hundred names their company."""

    def line(number: int) -> str:
        label, company = LABELS[number % len(LABELS)], "" if number % 100 else " of Lindqvist Logistics"
        words = " ".join(random.Random(number).choices(WORDS, k=70))
        messages = [
            {"role": "system", "content": f"{POLICY}The customer is {address(number)}{company}."},
            {"role": "user", "content": f"Ticket {number} [{label}] {words}"},
        ]
        return json.dumps({"messages": messages, "label": label}, ensure_ascii=False)

    return "\n".join(map(line, numbers)).encode()


def fill(node: Node, cases: int) -> None:
    """Imports the cases, and runs the first thousand twice."""
    site, imported = node.site, []
    for first in range(0, cases, CASES_PER_FILE):
        file = case_file(range(first, min(first + CASES_PER_FILE, cases)))
        path = f"{site.root}/test-cases/import?file_name=cases.jsonl"
        imported += json.loads(site.send("POST", path, file, content_type="application/x-ndjson")[1])["data"]["cases"]
    site.submit(f"{site.home}/settings/sample-limit", {"sample_limit": SAMPLE})
    made = site.api("/comparisons", {"name": "Tickets", "kind": "labeled"})
    node.comparison = f"/comparisons/{made['comparison_id']}"
    sample = [{"case_id": case["case_id"], "case_version": 1} for case in imported[:SAMPLE]]
    site.api(f"{node.comparison}/samples", {"cases": sample})
    for candidate in ["small", "tiny"]:
        node.run(candidate)


@dataclass
class Timing:
    seconds: float
    cases: int
    live_millis: list[float]
    lost_records: int


def timed(node: Node, work: Callable[[], Any], times: int) -> Timing:
    """Gives the median of the work's times, and counts the live requests that left no traffic record."""
    seconds, reports = [], []

    def records() -> int:
        return int(node.client().api("/storage")["traffic_records"])

    def repeat() -> None:
        time.sleep(SHORTEST_PROBE_SECONDS / 2)
        for _ in range(times):
            started = time.perf_counter()
            reports.append(work())
            seconds.append(time.perf_counter() - started)
        time.sleep(SHORTEST_PROBE_SECONDS / 2)

    before = records()
    millis = node.probe_during(repeat)
    with contextlib.suppress(TimeoutError):
        until(lambda: records() >= before + len(millis), seconds=10)
    return Timing(statistics.median(seconds), reports[0]["cases"], millis, before + len(millis) - records())


def row(measure: str, timing: Timing, most_seconds: float) -> str:
    p99 = statistics.quantiles(timing.live_millis, n=100, method="inclusive")[98]
    is_met = timing.seconds <= most_seconds and p99 <= MOST_P99_MS and timing.lost_records == 0
    live = f"{p99:.1f} ms | {max(timing.live_millis):.1f} ms | {timing.lost_records} of {len(timing.live_millis):,}"
    return f"| {measure} | {timing.cases:,} | {timing.seconds:.2f} s | {live} | {'yes' if is_met else '**no**'} |"


def measure(node: Node, cases: int) -> None:
    def find(text: str) -> Timing:
        return timed(node, lambda: node.client().api("/erasures/preview", {"text": text}), FINDS)

    def erase(text: str) -> Timing:
        return timed(node, lambda: node.client().api("/erasures", {"text": text}), 1)

    print("| Work | Cases found | Time | Live p99 | Slowest live | Records lost | Met |")
    print("| --- | --: | --: | --: | --: | --: | --- |")
    for name, text in [("common", "sort support tickets"), ("rare", address(7)), ("absent", "nobody@example.org")]:
        print(row(f"Find a text that is {name}", find(text), MOST_FIND_SECONDS), flush=True)
    for name, text in [("one customer", address(7)), ("one company", "Lindqvist Logistics")]:
        print(row(f"Erase {name}", erase(text), float("inf")), flush=True)
    print(f"""
Among {cases:,} cases of 1 KB and two runs of {min(cases, SAMPLE):,}. The targets are {MOST_FIND_SECONDS} s to find, \
a live p99 of {MOST_P99_MS} ms, and no traffic record lost.
""")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--database-url", help="a PostgreSQL server, on which a throwaway database is made")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = options.database_url and stack.enter_context(throwaway_database(options.database_url))
        providers = stack.enter_context(provider()), stack.enter_context(provider())
        site = Site(options.binary, folder, database)
        site.start()
        stack.callback(site.stop)
        site.set_up()
        site.key = site.new_key("management", [*PERMISSIONS.split(), "releases.deploy", "members.manage"])
        node = Node(site, *providers, cases=50)
        fill(node, options.cases)
        progress(f"Imported {options.cases:,} cases, and ran a sample of them twice")
        measure(node, options.cases)


if __name__ == "__main__":
    main()
