"""Runs the one call of both SDKs, from their built packages, against `switchproof demo`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from codegen.server import running_demo
from demo_keys import key_with_content
from switchproof import Client, Refusal

SDK = Path(__file__).parents[1]
EXAMPLES = {
    "python": [sys.executable, SDK / "python/examples/compare.py"],
    "typescript": ["node", SDK / ".packages/node/compare.mjs"],
}
QUEUES = {"parcel": "shipping", "invoice": "billing", "password": "account"}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo") / "data") as demo:
        yield {"SWITCHPROOF_BASE_URL": demo["base_url"], "SWITCHPROOF_API_KEY": key_with_content(demo)}


@pytest.fixture
def client(settings):
    with Client(*settings.values()) as client:
        yield client


@pytest.fixture
def tickets(request, tmp_path):
    """A spreadsheet that no other test has. A hasty model stops reading before the word that matters."""
    start = f"{request.node.name} writes to us once more about the"
    rows = [f"{start} {word},{queue},support" for word, queue in QUEUES.items()]
    file = tmp_path / "tickets.csv"
    file.write_text("\n".join(["input,label,route", *rows]))
    return file


def left(client):
    return client.budget.get(client.scope())["data"]["remaining_nano_usd"]


@pytest.mark.parametrize("language", EXAMPLES)
def test_the_example_finds_the_winner_and_buys_nothing_when_run_again(language, settings, client, tickets):
    def example(*models):
        env = {"PATH": os.environ["PATH"], **settings}
        return subprocess.run([*EXAMPLES[language], tickets, *models], env=env, capture_output=True, encoding="utf-8")

    before = left(client)
    first = example("sim-wren-tiny", "sim-heron-small")
    assert first.stdout.startswith("sim-heron-small meets your bar and costs 80.0% less"), first.stderr
    after = left(client)
    again = example("sim-wren-tiny", "sim-heron-small")
    assert (first.returncode, again.returncode, again.stdout) == (0, 0, first.stdout)
    assert left(client) == after < before

    broken = example("sim-wren-tiny")
    assert broken.stdout.startswith("sim-wren-tiny does not meet your bar"), broken.stderr
    assert broken.returncode == 1


def test_a_call_that_gave_up_waiting_is_taken_up_again(client, tickets):
    job = {"candidates": ["sim-heron-medium"], "ceiling_usd": "0.50", "rule": {"max_p95_ms": 60_000}}
    with pytest.raises(TimeoutError):
        client.compare(client.scope(), tickets, **job, timeout_seconds=0)
    result = client.compare(client.scope(), tickets, **job)
    assert (result["is_new"], result["winner"]) == (False, "sim-heron-medium")
    run = client.comparisons.run(client.scope(), result["comparison_id"], result["run_id"])["data"]
    assert (run["plan"]["rule"]["max_p95_ms"], run["plan"]["ceiling_micro_usd"]) == (60_000, 500_000)


def test_a_log_with_no_key_gets_a_judge(client, tmp_path):
    def entry(question):
        request = {"model": "support", "messages": [{"role": "user", "content": f"Reply to: {question}"}]}
        return json.dumps({"request": request, "response": "Please see our policy."})

    log = tmp_path / "week.jsonl"
    log.write_text("\n".join(map(entry, ["How long is the warranty on frames?", "When do refunds reach my card?"])))
    result = client.compare(client.scope(), log, candidates=["sim-heron-medium"], ceiling_usd=2)
    plan = client.comparisons.run(client.scope(), result["comparison_id"], result["run_id"])["data"]["plan"]
    assert plan["scorer"]["judge"]["mode"] == "pairwise"


def test_a_refusal_names_the_model_at_fault_and_nothing_is_spent(client, tickets):
    before = left(client)
    with pytest.raises(Refusal, match="^candidates.1.price: No price is known for sim-heron-smal"):
        client.compare(client.scope(), tickets, candidates=["sim-wren-tiny", "sim-heron-smal"], ceiling_usd=1)
    tickets.write_text(tickets.read_text().replace(",support", ","))
    with pytest.raises(Refusal, match="name no route, and what is live has only “support”"):
        client.compare(client.scope(), tickets, candidates=["sim-wren-tiny"], ceiling_usd=1)
    assert left(client) == before
