"""What three checks cost beside one label, on the same cases and answers."""

import json
import random
import sys

from harness import ENVIRONMENT, Figures, Row, amount, medians, print_table, progress
from tools import IN_FLIGHT, MODEL, Bench, measure
from workload import ARMS, LABELS, SENTENCES, Case, Provider

CASES = 5000
ROUNDS = 7
MOST_EXTRA_TIME = 0.25
LABEL_CHECK = '[[checks]]\nkind = "label"\npointer = "/team"\n'
SCORERS = {
    "one label": LABEL_CHECK,
    "three checks": LABEL_CHECK + '[[checks]]\nkind = "json"\nany_order = true\n[[checks]]\nkind = "schema"\n',
}
FIELDS = {
    "team": {"enum": LABELS},
    "order": {"type": "integer"},
    "amount": {"type": "number"},
    "urgent": {"type": "boolean"},
    "summary": {"type": "string"},
    "topics": {"type": "array", "items": {"type": "string"}},
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "ticket", "schema": SCHEMA}}


def make_case(number: int) -> tuple[Case, str]:
    """Returns a case whose answers are JSON, and its line in the file."""
    dice = random.Random(number)
    label, wrong = dice.sample(LABELS, 2)
    text = f"Ticket {number}. {' '.join(dice.choices(SENTENCES, k=dice.randint(1, 4)))}"
    expected = {
        "team": label,
        "order": number,
        "amount": dice.randint(100, 99999) / 100,
        "urgent": dice.random() < 0.5,
        "summary": dice.choice(SENTENCES),
        "topics": dice.sample(LABELS, 3),
    }
    right = {model: dice.random() < share for model, share in ARMS.items()}
    # The indentation keeps a right answer from being the expected one byte for byte.
    answers = {model: json.dumps({**expected, "team": label if right[model] else wrong}, indent=1) for model in ARMS}
    messages = [{"role": "user", "content": text}]
    line = {"messages": messages, "response_format": RESPONSE_FORMAT, "label": label, "expected": expected}
    return Case(text, label, answers, right), json.dumps(line)


def run(bench: Bench) -> None:
    cases, lines = zip(*map(make_case, range(CASES)), strict=True)
    provider = Provider(list(cases))
    passes = [sum(case.right[arm] for case in cases) for arm in ARMS]
    start = f'ceiling_usd = "1000"\nconcurrency = {IN_FLIGHT}\ncases.file = "cases.jsonl"\nrule.min_pass_count = 1\n'
    for table, model in zip(["baseline", "candidate"], ARMS, strict=True):
        start += MODEL.format(table=table, base_url=provider.base_url, model=model)

    def compare(scorer: str) -> Figures:
        progress(f"switchproof: {CASES:,} cases, {scorer}")
        folder = bench.new_folder()
        (folder / "cases.jsonl").write_text("\n".join(lines))
        (folder / "compare.toml").write_text(start + SCORERS[scorer])
        command = [bench.binary, "compare", "compare.toml", "--data-dir=data", "--yes", "--json"]
        figures, output = measure(command, folder, ENVIRONMENT)
        results = json.loads(output)["data"]
        if (counted := [results["baseline_pass_count"], results["pass_count"]]) != passes:
            sys.exit(f"With {scorer}, the passes were {counted}, and not {passes}.")
        return figures

    rounds = [[compare(scorer) for scorer in SCORERS] for _ in range(ROUNDS)]
    one, three = (medians(own)["wall"] for own in zip(*rounds, strict=True))
    extra, target = three / one - 1, f"{MOST_EXTRA_TIME:.0%}"
    times = amount(three, "s"), amount(one, "s")
    row = Row(f"{CASES:,} cases: wall time", *times, f"{extra:.0%} longer", target, extra <= MOST_EXTRA_TIME)
    print_table("Three checks: label, JSON and schema", "With the label alone", [row], f"Medians of {ROUNDS} runs.")
