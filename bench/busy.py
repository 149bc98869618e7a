"""New gateway connections, and the server's memory, while the same node does its heaviest work."""

import argparse
import contextlib
import copy
import csv
import http.client
import io
import json
import multiprocessing
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

from harness import progress, resident_mib
from stored.installation import Site, provider, throwaway_database

CASE_BYTES = 30_000
# An upload holds 50 MB at most.
CASES_PER_FILE = 1000
WORDS = ["order", "refund", "parcel", "invoice", "address", "charged", "late", "März", "größer", "注文", "учётная"]
PROBE_EVERY_SECONDS = 0.01
QUIET_SECONDS = 3
MOST_P99_MS = 20
MOST_MIB = 300


def case_file(numbers: range) -> bytes:
    file = io.StringIO()
    rows = csv.writer(file)
    rows.writerow(["input", "label"])
    for number in numbers:
        words = " ".join(random.Random(number).choices(WORDS, k=CASE_BYTES // 5))
        rows.writerow([f"Ticket {number} [billing] {words.encode()[:CASE_BYTES].decode(errors='ignore')}", "billing"])
    return file.getvalue().encode()


def probe(address: str, key: str, stop: Event) -> list[float]:
    """Times live requests, each on a new connection, from before the connect to the answer's last byte."""
    body = json.dumps({"model": "live", "messages": [{"role": "user", "content": "[billing]"}]})
    millis = []
    while not stop.is_set():
        started = time.perf_counter()
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            connection.request("POST", "/v1/chat/completions", body.encode(), {"authorization": f"Bearer {key}"})
            response = connection.getresponse()
            answer = response.read()
        millis.append((time.perf_counter() - started) * 1000)
        if response.status != 200:
            raise RuntimeError(f"The gateway answered {response.status}: {answer[:400]!r}")
        time.sleep(PROBE_EVERY_SECONDS)
    return millis


class Node:
    """Live traffic has a provider of its own, so that it does not queue behind the run's calls there."""

    def __init__(self, site: Site, run_provider: str, live_provider: str, cases: int) -> None:
        self.site = site
        site.submit(f"{site.home}/settings/sample-limit", {"sample_limit": cases})
        for_runs, for_live = self.connect("Runs", run_provider), self.connect("Live", live_provider)
        self.releases = {}
        for model in ["big", "small", "tiny"]:
            routes = {
                "*": {"connection_id": for_runs, "model": model},
                "live": {"connection_id": for_live, "model": "big"},
            }
            draft = site.api("/drafts", {"configuration": {"routes": routes}})["revision"]
            self.releases[model] = site.api("/releases", {"draft_revision": draft})["release_id"]
        site.api("/releases/deploy", {"release_id": self.releases["big"], "expected_revision": 0})
        self.runtime_key = site.new_key("runtime", [])

        chosen = []
        for first in range(0, cases, CASES_PER_FILE):
            chosen += self.upload(case_file(range(first, min(first + CASES_PER_FILE, cases))))
        made = site.api("/comparisons", {"name": "Large cases", "kind": "labeled"})
        self.comparison = f"/comparisons/{made['comparison_id']}"
        sample = [{"case_id": case["case_id"], "case_version": 1} for case in chosen]
        site.api(f"{self.comparison}/samples", {"cases": sample})

    def connect(self, name: str, base_url: str) -> str:
        new = {"name": name, "dialect": "compatible", "base_url": base_url, "grants": ["application", "comparison"]}
        connection = str(self.site.api("/connections", new)["connection_id"])
        for model in ["big", "small", "tiny"]:
            bound = {"model": model, "price": {"input": "0.1", "output": "0.1"}, "max_output_tokens": 64}
            self.site.api(f"/connections/{connection}/bounds", bound)
        return connection

    def client(self) -> Site:
        """The same site on a connection of its own, for one thread."""
        client = copy.copy(self.site)
        client.connection = http.client.HTTPConnection(client.url.removeprefix("http://"))
        return client

    def upload(self, file: bytes) -> Any:
        path = f"{self.site.root}/test-cases/import?file_name=cases.csv"
        return json.loads(self.client().send("POST", path, file, content_type="text/csv")[1])["data"]["cases"]

    def run(self, candidate: str) -> str:
        """Preflights, starts and waits for a run, and returns its path."""
        client = self.client()
        plan = {
            "sample_set_version": 1,
            "baseline": {"kind": "applied_release", "release_id": self.releases["big"]},
            "candidate": {"kind": "release", "release_id": self.releases[candidate]},
            "scorer": client.api("/scorers")["items"][0],
            "rule": {"kind": "labeled", "min_pass_count": 1},
            "ceiling_micro_usd": 500_000_000,
            "concurrency": 16,
        }
        epoch = client.api(f"{self.comparison}/runs/preflight", plan)["authority_epoch"]
        started = client.api(f"{self.comparison}/runs", plan | {"approved_epoch": epoch})
        run = f"{self.comparison}/runs/{started['run_id']}"
        while not (state := client.api(run)["terminal_state"]):
            time.sleep(0.25)
        if state != "complete":
            raise RuntimeError(f"The run ended {state}.")
        return run

    def download(self, path: str) -> None:
        """Reads to the end and keeps nothing. An answer that is cut short raises an error."""
        with contextlib.closing(self.client().connection) as connection:
            connection.request("GET", self.site.root + path, headers={"authorization": f"Bearer {self.site.key}"})
            response = connection.getresponse()
            if response.status != 200:
                raise RuntimeError(f"{path} answered {response.status}: {response.read(400)!r}")
            while response.read(1 << 20):
                pass

    def work_hard(self, ended_run: str, new_file: bytes) -> None:
        """Each export and search is repeated for as long as the run and the import last."""
        exports = [f"{ended_run}/export/{file}" for file in ["cells.csv", "bundle.json", "report.html"]]
        searches = [f"{listed}?search=nowhere" for listed in ["/test-cases", f"{ended_run}/verdicts"]]
        with ThreadPoolExecutor(max_workers=8) as threads:
            once = [threads.submit(self.run, "tiny"), threads.submit(self.upload, new_file)]

            def repeat(path: str) -> None:
                self.download(path)
                while not all(work.done() for work in once):
                    self.download(path)

            repeated = [threads.submit(repeat, path) for path in [*exports, "/test-cases/export", *searches]]
            for work in [*once, *repeated]:
                work.result()

    def probe_during(self, work: Callable[[], object]) -> list[float]:
        with multiprocessing.Manager() as manager, ProcessPoolExecutor(max_workers=1) as process:
            stop = manager.Event()
            probing = process.submit(probe, self.site.url.removeprefix("http://"), self.runtime_key, stop)
            try:
                work()
            finally:
                stop.set()
            return probing.result()


def print_results(cases: int, quiet: list[float], busy: list[float], peak_mib: float, seconds: float) -> None:
    def percentile(millis: list[float], percent: int) -> float:
        return statistics.quantiles(millis, n=100, method="inclusive")[percent - 1]

    def met(is_met: bool) -> str:
        return "yes" if is_met else "**no**"

    p99 = percentile(busy, 99)
    print(f"""| Measure | Quiet | Busy | Target | Met |
| --- | --: | --: | --: | --- |
| A live request on a new connection, p50 | {percentile(quiet, 50):.1f} ms | {percentile(busy, 50):.1f} ms |  |  |
| The same, p99 | {percentile(quiet, 99):.1f} ms | {p99:.1f} ms | {MOST_P99_MS} ms | {met(p99 <= MOST_P99_MS)} |
| The slowest | {max(quiet):.1f} ms | {max(busy):.1f} ms |  |  |
| Peak memory since the start |  | {peak_mib:.0f} MiB | {MOST_MIB} MiB | {met(peak_mib <= MOST_MIB)} |

{len(busy):,} requests in the {seconds:.0f} s of a run of {cases:,} cases of 30 KB, beside four exports, two searches \
and an import.
""")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--cases", type=int, default=5000)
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

        def peak_mib() -> float:
            return resident_mib(site.process.pid, "VmHWM")

        node = Node(site, *providers, options.cases)
        progress(f"Imported {options.cases:,} cases, with a peak of {peak_mib():.0f} MiB")
        ended_run = node.run("small")
        progress(f"Ran them, with a peak of {peak_mib():.0f} MiB")
        new_file = case_file(range(options.cases, options.cases + min(options.cases, CASES_PER_FILE)))
        quiet = node.probe_during(lambda: time.sleep(QUIET_SECONDS))
        started = time.perf_counter()
        busy = node.probe_during(lambda: node.work_hard(ended_run, new_file))
        print_results(options.cases, quiet, busy, peak_mib(), time.perf_counter() - started)


if __name__ == "__main__":
    main()
