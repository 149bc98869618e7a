"""A whole comparison from the command line, import included."""

import math

from harness import Row, amount, medians, print_table, times_less
from tools import IN_FLIGHT, Bench
from workload import ARMS

# For each number of cases: Switchproof's runs, and promptfoo's.
REPEATS = {1000: (7, 3), 5000: (5, 1)}
PACED_CASES = 1000
DELAY = 0.2
MOST_OVER_FLOOR = 0.03


def instant(bench: Bench) -> None:
    rows = []
    for count, (our_runs, their_runs) in REPEATS.items():
        ours = medians([bench.compare("switchproof", count) for _ in range(our_runs)])
        theirs = medians([bench.compare("promptfoo", count) for _ in range(their_runs)])
        rows += [
            times_less(f"{count:,} cases: wall time", ours["wall"], theirs["wall"], "s", 25),
            times_less(f"{count:,} cases: CPU time", ours["cpu"], theirs["cpu"], "s", 25),
            times_less(f"{count:,} cases: peak memory", ours["peak"], theirs["peak"], "MiB", 8),
        ]
    runs = "; ".join(f"{ours} and {theirs} at {count:,} cases" for count, (ours, theirs) in REPEATS.items())
    note = f"Medians. Runs of Switchproof and of promptfoo: {runs}."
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
