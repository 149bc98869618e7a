"""Each tool's server on a finished comparison: its results page, its start, and a read from the command line."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import (
    ENVIRONMENT,
    PEERS,
    Figures,
    Row,
    Switchproof,
    amount,
    free_port,
    medians,
    print_table,
    progress,
    resident_mib,
    running,
    times_less,
    wait_until_it_answers,
)
from tools import PROMPTFOO, Bench, measure, promptfoo_environment

PAGE_CASES = [50, 5000]
LOADS = 5
START_CASES = 1000
STARTS = 5
IDLE_SECONDS = 2
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextlib.contextmanager
def promptfoo_view(folder: Path, port: int) -> Iterator[int]:
    command = [PROMPTFOO, "view", "--no", f"--port={port}"]
    with running(command, cwd=folder, env=promptfoo_environment(folder), **QUIET) as process:
        wait_until_it_answers(port, "/health")
        yield process.pid


@contextlib.contextmanager
def switchproof_serve(binary: str, folder: Path, port: int) -> Iterator[int]:
    with running([binary, "serve", f"--listen=127.0.0.1:{port}", "--data-dir=data"], cwd=folder, **QUIET) as process:
        wait_until_it_answers(port, "/healthz")
        yield process.pid


def load(url: str, selector: str, cookies: dict[str, str | None]) -> Figures:
    progress(f"Chromium: {url}")
    job = {"peers": str(PEERS), "chromium": shutil.which("chromium"), "url": url, "selector": selector, "loads": LOADS}
    jar = [{"name": name, "value": value, "domain": "127.0.0.1", "path": "/"} for name, value in cookies.items()]
    command = ["node", str(Path(__file__).with_name("page.mjs"))]
    return medians(json.loads(subprocess.check_output(command, input=json.dumps({**job, "cookies": jar}), text=True)))


def only_row(database: Path, query: str) -> tuple[str, ...]:
    with contextlib.closing(sqlite3.connect(database)) as connection:
        [row] = connection.execute(query)
    return tuple(row)


def page(bench: Bench) -> None:
    rows = []
    for count in PAGE_CASES:
        folder = bench.stored("switchproof", count)
        run = only_row(folder / "data/switchproof.db", "SELECT environment_id, comparison_id, id FROM runs")
        with contextlib.ExitStack() as stack:
            server = Switchproof(stack, bench.binary, folder)
            cookies = {cookie.name: cookie.value for cookie in server.cookies.cookiejar}
            ours = load(server.url + "/e/{}/comparisons/{}/runs/{}".format(*run), "#case-map a", cookies)
        folder, port = bench.stored("promptfoo", count), free_port()
        [evaluation] = only_row(folder / "data/promptfoo.db", "SELECT id FROM evals")
        with promptfoo_view(folder, port):
            theirs = load(f"http://127.0.0.1:{port}/eval/{evaluation}", ".results-table tbody td", {})
        rows += [
            times_less(f"{count:,} cases: visible after", ours["visible"], theirs["visible"], "ms", 10),
            times_less(f"{count:,} cases: on the wire", ours["bytes"] / 1000, theirs["bytes"] / 1000, "KB", 10),
        ]
    print_table("The results page, with an empty cache", "promptfoo", rows, f"Medians of {LOADS} loads.")


def start_and_idle(server: contextlib.AbstractContextManager[int]) -> Figures:
    started = time.perf_counter()
    with server as pid:
        start = (time.perf_counter() - started) * 1000
        time.sleep(IDLE_SECONDS)
        return {"start": start, "idle": resident_mib(pid), "anonymous": resident_mib(pid, "RssAnon")}


def at_most(measure: str, ours: float, theirs: float, unit: str, most: float) -> Row:
    return Row(
        measure, amount(ours, unit), amount(theirs, unit), f"{theirs / ours:.1f}×", amount(most, unit), ours <= most
    )


def start(bench: Bench) -> None:
    our_folder, their_folder = (bench.stored(tool, START_CASES) for tool in ["switchproof", "promptfoo"])
    progress("Starts, and reads from the command line")
    rows = []
    for kind, our_folders, their_folders in [
        ("First start", [bench.new_folder() for _ in range(STARTS)], [bench.new_folder() for _ in range(STARTS)]),
        (f"Start with {START_CASES:,} cases stored", [our_folder] * STARTS, [their_folder] * STARTS),
    ]:
        ours = medians([start_and_idle(switchproof_serve(bench.binary, own, free_port())) for own in our_folders])
        theirs = medians([start_and_idle(promptfoo_view(own, free_port())) for own in their_folders])
        rows += [
            at_most(f"{kind}: answers after", ours["start"], theirs["start"], "ms", 100),
            at_most(f"{kind}: idle memory", ours["idle"], theirs["idle"], "MiB", 30),
            times_less(f"{kind}: the same, less mapped files", ours["anonymous"], theirs["anonymous"], "MiB"),
        ]

    def read(command: list[str], folder: Path, environment: dict[str, str]) -> float:
        return medians([measure(command, folder, environment)[0] for _ in range(STARTS)])["wall"] * 1000

    with contextlib.ExitStack() as stack:
        server = Switchproof(stack, bench.binary, our_folder)
        environment = {**ENVIRONMENT, "SWITCHPROOF_BASE_URL": server.url, "SWITCHPROOF_API_KEY": server.key}
        our_read = read([bench.binary, "cloud", "comparison", "list"], our_folder, environment)
    their_read = read([PROMPTFOO, "list", "evals"], their_folder, promptfoo_environment(their_folder))
    rows.append(times_less("Listing comparisons from the command line", our_read, their_read, "ms"))
    print_table("Start, idle memory and a command", "promptfoo", rows, f"Medians of {STARTS}.")
