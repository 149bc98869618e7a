"""A whole comparison from the command line, import included."""

import math

from harness import Figures, Row, amount, medians, print_table, times_less
from tools import IN_FLIGHT, Bench
from workload import ARMS

CASES = [1000, 5000]
# The tools take turns, so that a slow spell of the machine does not fall on one of them alone.
ROUNDS, OURS_PER_ROUND = 3, 3
PACED_CASES = 1000
DELAY = 0.2
MOST_OVER_FLOOR = 0.03


def instant(bench: Bench) -> None:
    rows = []
    for count in CASES:
        runs: dict[str, list[Figures]] = {"switchproof": [], "promptfoo": []}
        for tool in (["switchproof"] * OURS_PER_ROUND + ["promptfoo"]) * ROUNDS:
            runs[tool].append(bench.compare(tool, count))
        ours, theirs = map(medians, runs.values())
        rows += [
            times_less(f"{count:,} cases: wall time", ours["wall"], theirs["wall"], "s", 30),
            times_less(f"{count:,} cases: CPU time", ours["cpu"], theirs["cpu"], "s"),
            times_less(f"{count:,} cases: peak memory", ours["peak"], theirs["peak"], "MiB"),
        ]
    note = f"Medians of {ROUNDS * OURS_PER_ROUND} runs of Switchproof and {ROUNDS} of promptfoo, taking turns."
    print_table("A comparison on an instant provider", "promptfoo", rows, note)


def paced(bench: Bench) -> None:
    rows = []
    for kind, judged in [("labeled", False), ("judged", True)]:
        floor = math.ceil(PACED_CASES * len(ARMS) * (2 if judged else 1) / IN_FLIGHT) * DELAY
        ours, theirs = (
            bench.compare(tool, PACED_CASES, DELAY, judged)["wall"] for tool in ["switchproof", "promptfoo"]
        )
        measure = f"{PACED_CASES:,} {kind} cases (the floor is {floor:g} s)"
        over = ours / floor - 1
        result, target = f"{over:.1%} over the floor", f"{MOST_OVER_FLOOR:.0%}"
        rows.append(Row(measure, f"{ours:.2f} s", amount(theirs, "s"), result, target, over <= MOST_OVER_FLOOR))
    print_table(f"A comparison on a {DELAY * 1000:.0f} ms provider", "promptfoo", rows, "One run each.")
