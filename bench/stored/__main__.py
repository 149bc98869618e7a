"""Times pages, forms, every API operation, command and SDK call on an installation that holds a great deal.

    python3 bench/stored target/release/switchproof [--database-url postgres://postgres@127.0.0.1/postgres]

With a URL it needs psql, works in a database of its own on that server, and leaves out commands and SDKs.
"""

import argparse
import contextlib
import functools
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import clients
import commands
import forms
import pages
from calls import SIGNED_IN_ONLY, Exercise, exercises
from fill import CASES, RECORDS, RUNS, SAMPLES, Filled
from installation import Site, provider, throwaway_database

TARGET_MS = 50
# Each is repeated until it has had its seconds, set-up included, within these counts.
SECONDS_EACH, FEWEST, MOST = 0.1, 3, 100
# They are timed last, so that the others meet the stated number of cases.
ADDING_CASES = {"test_cases.create", "test_cases.import"}
IDLE, GOING = "idle", "while a run is going"


@dataclass
class Timing:
    interface: str
    name: str
    sample: int | None
    once: Callable[[], float]
    millis: dict[str, list[float]] = field(default_factory=dict)

    def percentile(self, percent: int) -> float:
        """The worse of idle and during a run."""
        return max(sorted(times)[math.ceil(len(times) * percent / 100) - 1] for times in self.millis.values())


def measure(timings: list[Timing], phase: str, most: int = MOST) -> None:
    """In rounds, so that a busy moment on the machine does not fall on one of them alone."""
    spent = [0.0] * len(timings)
    for round_ in range(most):
        for index, timing in enumerate(timings):
            if spent[index] < SECONDS_EACH * (10 if round_ < FEWEST else 1):
                started = time.perf_counter()
                timing.millis.setdefault(phase, []).append(timing.once())
                spent[index] += time.perf_counter() - started


def page(filled: Filled, path: str, note: str = "") -> Timing:
    name, sample = pages.shape(filled, path)
    return Timing("Page", f"`{name}`{note}", sample, lambda: clients.millis(lambda: filled.site.send("GET", path)))


def call(interface: str, client: clients.Client, exercise: Exercise) -> Timing:
    def once() -> float:
        made = exercise.next_call()
        taken = client(exercise.operation, made)
        if made.tidy:
            made.tidy()
        return taken

    return Timing(interface, f"`{exercise.operation.id} {exercise.detail}`".replace(" `", "`"), exercise.sample, once)


def form(filled: Filled, name: str, sample: int, fill_in: Callable[[], forms.Post]) -> Timing:
    def once() -> float:
        post = fill_in()
        taken = clients.millis(lambda: post.send(filled))
        if post.tidy:
            post.tidy()
        return taken

    return Timing("Form", name, sample, once)


def first_reads(filled: Filled) -> list[Timing]:
    filled.site.stop()
    filled.site.start()
    timings = [page(filled, filled.site.home + size.run, ", first after a restart") for size in filled.sizes]
    measure(timings, IDLE, most=1)
    return timings


def idle_and_going(filled: Filled, timings: list[Timing], follow: bool = False) -> list[Timing]:
    measure(timings, IDLE)
    going = filled.start(filled.comparison(filled.sizes[-1].cases), "slow")
    if follow:
        followed = page(filled, filled.site.home + going, ", of the run that is going")
        timings = [*timings, replace(followed, sample=SAMPLES[-1])]
    measure(timings, GOING)
    if filled.site.api(going)["terminal_state"]:
        sys.exit("The run ended before the timing did.")
    filled.cancel(going)
    return timings


def programs(stack: contextlib.ExitStack, filled: Filled, exercised: list[Exercise]) -> Iterator[Timing]:
    with_key = [each for each in exercised if each.operation.id not in SIGNED_IN_ONLY and each.sample != SAMPLES[-1]]
    for name, driver in clients.SDK_DRIVERS.items():
        client = clients.sdk(stack, filled.site, driver)
        yield from (call(name, client, exercise) for exercise in with_key)
    client = commands.command_line(filled.site, filled.matcher)
    yield from (call("CLI", client, exercise) for exercise in with_key if exercise.operation.id in commands.COMMANDS)


def verifications(filled: Filled) -> Iterator[Timing]:
    for size in filled.sizes:
        bundle = filled.site.folder / f"bundle-{len(size.cases)}.json"
        bundle.write_bytes(filled.site.send("GET", f"{filled.site.root}{size.run}/export/bundle.json")[1])
        verify = functools.partial(commands.run_binary, filled.site, "verify", str(bundle))
        yield Timing("CLI", "`verify`", len(size.cases), verify)


def benchmark(stack: contextlib.ExitStack, filled: Filled) -> tuple[list[Timing], list[Timing]]:
    """What the server takes, and what programs take that call it."""
    site, exercised = filled.site, list(exercises(filled))
    by_server, by_programs = first_reads(filled), []
    for last in (False, True):
        chosen = [exercise for exercise in exercised if (exercise.operation.id in ADDING_CASES) == last]
        timings = [] if last else [page(filled, path) for path in pages.crawl(filled)]
        timings += [call("API", clients.http(site), exercise) for exercise in chosen]
        for size in filled.sizes:
            sent = (forms.adding_cases if last else forms.of_the_job)(filled, size)
            timings += [form(filled, name, len(size.cases), fill_in) for name, fill_in in sent.items()]
        by_server += idle_and_going(filled, timings, follow=not last)
        if not site.database_url:
            timings = [*programs(stack, filled, chosen), *(verifications(filled) if last else [])]
            measure(timings, IDLE)
            by_programs += timings
    return by_server, by_programs


def print_slowest(timings: list[Timing], rows: int) -> None:
    print("| Through | What | Cases | p50, ms | p99, ms |\n|---|---|--:|--:|--:|")
    for timing in sorted(timings, key=lambda timing: -timing.percentile(99))[:rows]:
        cells = [timing.interface, timing.name, f"{timing.sample:,}" if timing.sample else ""]
        print(f"| {' | '.join(cells)} | {timing.percentile(50):,.1f} | {timing.percentile(99):,.1f} |")
    print()


def tally(timings: list[Timing]) -> str:
    quick = sum(timing.percentile(99) < TARGET_MS for timing in timings)
    median = sorted(timing.percentile(50) for timing in timings)[len(timings) // 2]
    return f"{quick} of {len(timings)} stay under {TARGET_MS} ms at p99, and the median one takes {median:.1f} ms"


def report(filled: Filled, by_server: list[Timing], by_programs: list[Timing], rows: int) -> None:
    print(
        f"Stored: {RUNS:,} runs, {CASES:,} cases (imported in {filled.import_seconds:.1f} s) and {RECORDS:,} traffic "
        f"records. Each figure is the worse of {IDLE} and {GOING}.\n"
    )
    usual = [timing for timing in by_server if timing.sample != SAMPLES[-1]]
    print(f"Pages, forms and API calls, with samples of {SAMPLES[0]} and {SAMPLES[1]}: {tally(usual)}.\n")
    print_slowest(usual, rows)
    largest = [timing for timing in by_server if timing.sample == SAMPLES[-1]]
    print(f"With the largest sample that an admin can allow: {tally(largest)}.\n")
    print_slowest(largest, rows)
    for interface in dict.fromkeys(timing.interface for timing in by_programs):
        print(f"- {interface}, idle: {tally([timing for timing in by_programs if timing.interface == interface])}.")
    if by_programs:
        print()
        print_slowest(by_programs, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--database-url", help="a PostgreSQL server on which it may create a database")
    parser.add_argument("--rows", type=int, default=30, help="how many of the slowest to list in each table (30)")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        provider_url = stack.enter_context(provider())
        database = arguments.database_url and stack.enter_context(throwaway_database(arguments.database_url))
        site = Site(arguments.binary, Path(stack.enter_context(tempfile.TemporaryDirectory())), database)
        site.start()
        stack.callback(site.stop)
        site.set_up()
        filled = Filled(site, provider_url)
        report(filled, *benchmark(stack, filled), arguments.rows)


if __name__ == "__main__":
    main()
