"""Shortlists on real models' recorded answers: how often the result is right, and what it costs.

    python3 bench/shortlist.py BINARY ANSWERS.csv [--seeds N] [--cases N]

The file has a row for each question, its right letter under `answer`, and each model's letter under its name.
`bench/run shortlist` also sets one shortlist beside promptfoo.
"""

import argparse
import csv
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import ENVIRONMENT, Row, print_table, progress, times_less
from tools import IN_FLIGHT, PROMPTFOO, Bench, measure, promptfoo_environment
from workload import Provider, response

CASES, SEEDS = 3000, 20
# A fixed sample needs about this many cases on every model to be right as often.
FIXED_CASES = 2000
MARGIN_POINTS = 5
BASELINE_PRICE = 10.0
CANDIDATE_PRICES = [0.2, 0.4, 0.8, 1.5, 3.0, 5.0]
LEAST_RIGHT, LEAST_SAVING = 0.95, 4
DELAY = 0.2
# Each has its baseline first, and then its candidates from the cheapest up.
SHORTLISTS = [
    models.split()
    for models in [
        "Meta-Llama-3_1-70B-Instruct Yi-6b-Chat Meta-Llama-3_1-8B-Instruct Mixtral-8x7B-Instruct-v0.1 "
        "gemini-1.5-flash-002 Qwen1.5-72B-Chat jamba-1.5-large",
        "gemini-1.5-pro-002 Yi-6b-Chat Meta-Llama-3_1-8B-Instruct Mixtral-8x7B-Instruct-v0.1 "
        "Qwen1.5-72B-Chat jamba-1.5-large Meta-Llama-3_1-70B",
        "gemini-1.5-pro-002 Meta-Llama-3_1-8B-Instruct gemini-1.5-flash-002 Mixtral-8x7B-Instruct-v0.1 "
        "Meta-Llama-3_1-70B-Instruct Qwen1.5-72B-Chat jamba-1.5-large",
        "Mixtral-8x7B-Instruct-v0.1 Yi-6b-Chat gemma-7b mathstral-7B "
        "Meta-Llama-3_1-8B-Instruct c4ai-command-r-v01 Yi-34B",
    ]
]
MODEL = """{table}
dialect = "compatible"
base_url = "{base_url}"
model = "{model}"
max_output_tokens = 16
price = {{ input = "{price}", output = "{price}" }}
"""


@dataclass
class Cost:
    calls: int
    # This is in units of price, since every call reports the same usage.
    spend: float
    wall: float


class Replay(Provider):
    """Answers each question as the model that is asked once did."""

    def __init__(self, answers: Path) -> None:
        super().__init__([])
        with answers.open(newline="", encoding="utf-8") as file:
            self.questions = list(csv.DictReader(file))

    def answer(self, body: bytes) -> bytes:
        model, number = json.loads(body)["model"], int(re.findall(rb"Question (\d+)", body)[0])
        self.calls[model, number, None] += 1
        return response(model, self.questions[number][model])

    def right_result(self, models: list[str]) -> str | None:
        """The cheapest candidate that is within the margin over every question."""

        def points(model: str) -> float:
            return 100 * statistics.mean(question[model] == question["answer"] for question in self.questions)

        return next((model for model in models[1:] if points(model) - points(models[0]) > -MARGIN_POINTS), None)

    def draw(self, folder: Path, count: int, seed: int) -> None:
        drawn = random.Random(seed).sample(range(len(self.questions)), count)
        rows = "".join(f"Question {number},{self.questions[number]['answer']}\n" for number in drawn)
        (folder / "cases.csv").write_text(f"input,label\n{rows}")
        self.calls = Counter()

    def cost(self, models: list[str], wall: float) -> Cost:
        if max(self.calls.values()) > 1:
            sys.exit("A call was made twice.")
        return Cost(self.calls.total(), sum(prices(models)[model] for model, _, _ in self.calls), wall)


def prices(models: list[str]) -> dict[str, float]:
    return dict(zip(models, [BASELINE_PRICE, *CANDIDATE_PRICES], strict=True))


def switchproof(binary: str, replay: Replay, models: list[str], cases: int, seed: int) -> tuple[str | None, Cost]:
    """Runs with the proposed bar. The file lists the candidates in no order, so the pilot has to find it."""
    tables = [("[[candidates]]", model) for model in random.Random(seed).sample(models[1:], len(models) - 1)]
    text = f'ceiling_usd = "1000"\nconcurrency = {IN_FLIGHT}\ncases.file = "cases.csv"\n'
    for table, model in [("[baseline]", models[0]), *tables]:
        text += MODEL.format(table=table, base_url=replay.base_url, model=model, price=prices(models)[model])
    with tempfile.TemporaryDirectory() as folder:
        replay.draw(Path(folder), cases, seed)
        Path(folder, "shortlist.toml").write_text(text)
        command, started = [binary, "compare", "shortlist.toml", "--data-dir=data", "--yes", "--json"], time.monotonic()
        done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
        cost = replay.cost(models, time.monotonic() - started)
    if done.returncode not in (0, 1, 3):
        sys.exit(f"compare ended with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)["data"]["winner"], cost


def promptfoo(replay: Replay, models: list[str], folder: Path) -> Cost:
    settings = {"apiBaseUrl": replay.base_url, "apiKey": "none"}
    config = {
        "prompts": ["{{input}}"],
        "providers": [{"id": f"openai:chat:{model}", "config": settings} for model in models],
        "defaultTest": {"assert": [{"type": "equals", "value": "{{label}}"}]},
        "tests": "file://cases.csv",
    }
    replay.draw(folder, FIXED_CASES, seed=0)
    (folder / "config.json").write_text(json.dumps(config))
    quiet = ["--no-cache", "--no-table", "--no-progress-bar", "--no-share"]
    command = [PROMPTFOO, "eval", "-c", "config.json", "-j", str(IN_FLIGHT), *quiet]
    figures, _ = measure(command, folder, {**promptfoo_environment(folder), "PROMPTFOO_FAILED_TEST_EXIT_CODE": "0"})
    return replay.cost(models, figures["wall"])


def how_often_right(binary: str, replay: Replay, cases: int, seeds: int) -> None:
    print("### Four shortlists\n\n| Baseline | Right result | Reached | Calls | Less spend |\n|---|---|--:|--:|--:|")
    shares, savings = [], []
    for models in SHORTLISTS:
        progress(f"switchproof: {seeds} shortlists against {models[0]}")
        right = replay.right_result(models)
        winners, costs = zip(*(switchproof(binary, replay, models, cases, seed) for seed in range(seeds)), strict=True)
        shares.append(winners.count(right) / seeds)
        savings.append(FIXED_CASES * sum(prices(models).values()) / statistics.mean(cost.spend for cost in costs))
        calls = statistics.mean(cost.calls for cost in costs)
        print(f"| {models[0]} | {right or 'None'} | {shares[-1]:.0%} | {calls:,.0f} | {savings[-1]:.1f}× |", flush=True)
    share, saving = statistics.mean(shares), statistics.geometric_mean(savings)
    verdicts = ["met" if met else "**missed**" for met in (share >= LEAST_RIGHT, saving >= LEAST_SAVING)]
    print(
        f"\nMeans of {seeds} draws of {cases:,} cases each. The result was right {share:.1%} of the time "
        f"(target {LEAST_RIGHT:.0%}: {verdicts[0]}). The spend, pilots included, was {saving:.2f} times less than for "
        f"{FIXED_CASES:,} cases on every model, as a geometric mean (target {LEAST_SAVING}: {verdicts[1]}).\n"
    )


def run(bench: Bench) -> None:
    replay, models = Replay(Path(os.environ["BENCH_ANSWERS"])), SHORTLISTS[0]
    tempfile.tempdir = str(bench.scratch)
    how_often_right(bench.binary, replay, CASES, SEEDS)
    progress("One shortlist beside promptfoo")
    replay.delay = DELAY
    _, ours = switchproof(bench.binary, replay, models, CASES, seed=0)
    theirs = promptfoo(replay, models, bench.new_folder())
    rows: list[Row] = [
        times_less("Calls", ours.calls, theirs.calls, "calls"),
        times_less("Spend", ours.spend / BASELINE_PRICE, theirs.spend / BASELINE_PRICE, "baseline calls"),
        times_less("Wall time", ours.wall, theirs.wall, "s"),
    ]
    note = f"One run each. promptfoo does not stop early, so it runs {FIXED_CASES:,} cases on all seven models."
    print_table(f"The first shortlist, on a {DELAY * 1000:.0f} ms provider", "promptfoo", rows, note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--cases", type=int, default=CASES)
    flags = parser.parse_args()
    how_often_right(str(flags.binary.resolve()), Replay(flags.answers), flags.cases, flags.seeds)
