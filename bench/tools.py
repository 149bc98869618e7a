"""The same comparison, as each tool is asked for it."""

import contextlib
import csv
import json
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import ENVIRONMENT, PEERS, Figures, progress
from workload import ARMS, Provider, make_case

IN_FLIGHT = 16
MOST_CASES = 5000
SYSTEM = "Route the ticket. End with a line such as Label: billing."
PROMPTFOO = str(PEERS / "node_modules/.bin/promptfoo")
MODEL = """[{table}]
dialect = "compatible"
base_url = "{base_url}"
model = "{model}"
family = "{model}"
max_output_tokens = 2048
price = {{ input = "2.00", output = "8.00" }}
"""


def promptfoo_environment(folder: Path) -> dict[str, str]:
    off = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ["TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"]}
    return {**ENVIRONMENT, **off, "HOME": str(folder), "PROMPTFOO_CONFIG_DIR": str(folder / "data")}


class Bench:
    def __init__(self, binary: str, scratch: Path) -> None:
        self.binary, self.scratch = binary, scratch
        self.cases = [make_case(number) for number in range(MOST_CASES)]
        self.provider = Provider(self.cases)
        self.unused: dict[tuple[str, int], Path] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def stored(self, tool: str, count: int) -> Path:
        """A folder in which the tool has compared this many cases, for the caller alone."""
        if (tool, count) not in self.unused:
            self.compare(tool, count)
        return self.unused.pop((tool, count))

    def compare(self, tool: str, count: int, delay: float = 0, judged: bool = False) -> Figures:
        """Runs on an empty data directory, and stops unless the tool made each call once and counted right."""
        progress(f"{tool}: {count:,} {'judged' if judged else 'labeled'} cases, {delay * 1000:.0f} ms provider")
        folder, cases = self.new_folder(), self.cases[:count]
        with (folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [(case.text, case.label, f"The label is {case.label}.") for case in cases]
            csv.writer(file).writerows([("input", "label", "notes"), *rows])
        self.provider.delay, self.provider.calls = delay, Counter()
        figures, passes = (self.switchproof if tool == "switchproof" else self.promptfoo)(folder, judged)

        calls: list[tuple[str, int, str | None]] = [(arm, number, None) for number in range(count) for arm in ARMS]
        calls += [(f"judge-{tool}", number, arm) for arm, number, _ in calls if judged]
        if self.provider.calls != Counter(calls):
            sys.exit(f"{tool} made {self.provider.calls.total()} calls, and not each of {len(calls)} once.")
        if passes != (expected := [sum(case.right[arm] for case in cases) for arm in ARMS]):
            sys.exit(f"{tool} counted {passes} passes, and not {expected}.")
        if not judged:
            self.unused[tool, count] = folder
        return figures

    def switchproof(self, folder: Path, judged: bool) -> tuple[Figures, list[int]]:
        text = f'ceiling_usd = "1000"\nconcurrency = {IN_FLIGHT}\ncases.file = "cases.csv"\nrule.min_pass_count = 1\n'
        for table, model in zip(["baseline", "candidate"], ARMS, strict=True):
            text += MODEL.format(table=table, base_url=self.provider.base_url, model=model) + f'system = "{SYSTEM}"\n'
        judge = MODEL.format(table="judge", base_url=self.provider.base_url, model="judge-switchproof")
        (folder / "compare.toml").write_text(text + (judge if judged else "[scorer]\npattern = 'Label: (\\w+)'\n"))
        command = [self.binary, "compare", "compare.toml", "--data-dir=data", "--yes", "--json"]
        figures, output = measure(command, folder, ENVIRONMENT)
        results = json.loads(output)["data"]
        return figures, [results["baseline_pass_count"], results["pass_count"]]

    def promptfoo(self, folder: Path, judged: bool) -> tuple[Figures, list[int]]:
        def provider(model: str) -> dict[str, object]:
            return {"id": f"openai:chat:{model}", "config": {"apiBaseUrl": self.provider.base_url, "apiKey": "none"}}

        rubric = {"type": "llm-rubric", "value": "{{notes}}", "provider": provider("judge-promptfoo")}
        config = {
            "prompts": [json.dumps([{"role": "system", "content": SYSTEM}, {"role": "user", "content": "{{input}}"}])],
            "providers": [provider(model) for model in ARMS],
            "defaultTest": {"assert": [rubric if judged else {"type": "contains", "value": "Label: {{label}}"}]},
            "tests": "file://cases.csv",
        }
        (folder / "config.json").write_text(json.dumps(config))
        quiet = ["--no-cache", "--no-table", "--no-progress-bar", "--no-share"]
        command = [PROMPTFOO, "eval", "-c", "config.json", "-j", str(IN_FLIGHT), *quiet]
        figures, _ = measure(command, folder, {**promptfoo_environment(folder), "PROMPTFOO_FAILED_TEST_EXIT_CODE": "0"})
        with contextlib.closing(sqlite3.connect(folder / "data/promptfoo.db")) as database:
            [(prompts,)] = database.execute("SELECT prompts FROM evals")
        return figures, [prompt["metrics"]["testPassCount"] for prompt in json.loads(prompts)]


def measure(command: list[str], folder: Path, environment: dict[str, str]) -> tuple[Figures, str]:
    """From start to exit. GNU time reads the peak, since a child of this process would inherit ours."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    timed, cpu_before, started = ["time", "--format=%M", "--output=peak", *command], cpu(), time.perf_counter()
    done = subprocess.run(timed, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    figures = {"wall": time.perf_counter() - started, "cpu": cpu() - cpu_before}
    if done.returncode:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return {**figures, "peak": int((folder / "peak").read_text()) / 1024}, done.stdout
