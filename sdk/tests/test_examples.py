"""Runs both SDKs' examples, from their built packages, against `switchproof demo`."""

import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from codegen.server import running_demo
from switchproof import Client, Refusal
from switchproof.transport import scoped

SDK = Path(__file__).parents[1]
EXAMPLES = {
    "python": [sys.executable, SDK / "python/examples/read_comparison.py"],
    "typescript": ["node", SDK / ".packages/node/read_comparison.mjs"],
}
RUNS_THAT_FILL_A_NODE = 32


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo") / "data", "--allow-private-host", "127.0.0.1") as demo:
        yield demo


@pytest.fixture(scope="module")
def client(demo):
    with Client(demo["base_url"], demo["management_key"]) as client:
        yield client


@pytest.fixture(params=EXAMPLES)
def read(request, demo):
    def run_example(**settings):
        settings = {"api_key": demo["management_key"], **demo, **settings}
        env = {f"SWITCHPROOF_{name.upper()}": str(value) for name, value in settings.items()}
        done = subprocess.run(EXAMPLES[request.param], env={"PATH": os.environ["PATH"], **env}, capture_output=True)
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr.decode()

    return run_example


class NeverReady(BaseHTTPRequestHandler):
    """A provider that asks everyone to come back in a minute."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(429)
        self.send_header("Retry-After", "60")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def plan_on(provider, client, web, scope):
    """A comparison of two cases, and a plan for it in which both arms call this provider."""
    url = f"http://127.0.0.1:{provider.server_port}/v1"
    new = {"name": "Never ready", "dialect": "compatible", "base_url": url, "grants": ["comparison"]}
    # Choosing a server needs the content grant, which the owner holds and the key lacks.
    connection = web.post(scoped(scope, "/connections"), json=new).raise_for_status().json()["data"]["connection_id"]
    price = {"input": "0.01", "output": "0.01"}
    client.connections.bounds.confirm(scope, connection, model="m", price=price, max_output_tokens=16)
    live = client.releases.get(scope, client.releases.head(scope)["data"]["release_id"])["data"]
    routes = client.drafts.get(scope, live["draft_revision"])["data"]["configuration"]["routes"]
    routes["waiting"] = {"connection_id": connection, "model": "m"}
    draft = client.drafts.create(scope, configuration={"routes": routes})["data"]
    release = client.releases.create(*scope, draft_revision=draft["revision"], reason="A test.")["data"]["release_id"]
    client.releases.deploy(scope, release_id=release, expected_revision=client.releases.head(scope)["data"]["revision"])

    def case(word):
        request = {"messages": [{"role": "user", "content": word}]}
        return {"route": "waiting", "request": request, "expected_label": word}

    added = client.test_cases.create(scope, cases=[case("yes"), case("no")])["data"]["cases"]
    comparison = client.comparisons.create(scope, name="Cancelled", kind="labeled")["data"]["comparison_id"]
    chosen = [{"case_id": case["case_id"], "case_version": case["version"]} for case in added]
    return comparison, {
        "sample_set_version": client.comparisons.samples.publish(scope, comparison, cases=chosen)["data"]["version"],
        "baseline": {"kind": "applied_release", "release_id": release},
        "candidate": {"kind": "saved_draft_revision", "revision": draft["revision"]},
        "scorer": next(client.scorers.list_all(scope)),
        "rule": {"kind": "labeled", "min_pass_count": 1},
        "ceiling_micro_usd": 1000,
    }


@pytest.fixture(scope="module")
def cancelled(demo, client):
    """A run that was cancelled in the queue, where it stayed because waiting runs had filled the node."""
    scope, owner = client.scope(), next(user for user in demo["users"] if user["role"] == "owner")
    with ThreadingHTTPServer(("127.0.0.1", 0), NeverReady) as provider, httpx.Client(base_url=demo["base_url"]) as web:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        web.post("/sign-in", data={"email": owner["email"], "password": owner["password"]})
        comparison, plan = plan_on(provider, client, web, scope)
        with pytest.raises(Refusal) as refusal:
            client.comparisons.runs.preflight(scope, comparison, **plan)
        assert refusal.value.code == "app_key_cannot_select_subject"

        path = scoped(scope, "/comparisons/{}/runs", comparison)
        epoch = web.post(f"{path}/preflight", json=plan).raise_for_status().json()["data"]["authority_epoch"]
        for key in range(RUNS_THAT_FILL_A_NODE + 1):
            start = web.post(path, json={**plan, "approved_epoch": epoch}, headers={"Idempotency-Key": str(key)})
            run = start.raise_for_status().json()["data"]["run_id"]
        ended = client.comparisons.runs.cancel(scope, comparison, run)["data"]
        assert client.ledger.get(scope, ended["allocation_id"])["data"]["calls"] == []
        provider.shutdown()
    return {"comparison": comparison, "run": client.comparisons.wait(scope, comparison, run)["data"]["run_id"]}


def test_a_finished_run_is_read_as_the_server_has_it(read, demo, client):
    results = client.comparisons.results(client.scope(), demo["comparison"], demo["run"])["data"]
    printed = read()
    assert printed["pass_count"] == results["pass_count"] > 0
    assert (printed["outcome"], printed["cost"]) == (results["outcome"], results["cost"])
    assert printed["cohort_projection"] is None


def test_a_window_adds_the_projection(read, demo, client):
    scope, now = client.scope(), datetime.now(UTC).replace(second=0, microsecond=0)
    window = {"from": (now - timedelta(days=7)).isoformat(), "to": now.isoformat()}
    plan = client.comparisons.run(scope, demo["comparison"], demo["run"])["data"]["plan"]
    release = plan["arms"][0]["subject"]["release_id"]
    projection = read(**window, release=release)["cohort_projection"]
    assert (projection["state"], projection["release_id"]) == ("available", release)

    context = client.insights.get(scope, from_=window["from"], to=window["to"])["data"]["read_context"]
    cohort = {**window, "release_id": release, "read_context": context}
    pinned = client.comparisons.results(scope, demo["comparison"], demo["run"], cohort=cohort)["data"]
    assert pinned["cohort_projection"]["projected_reduction_nano_usd"] == projection["projected_reduction_nano_usd"]


def test_a_window_with_no_traffic_projects_no_amount(read):
    projection = read(**{"from": "2020-01-01T00:00:00Z", "to": "2020-01-02T00:00:00Z"})["cohort_projection"]
    assert projection["state"] == "unavailable"
    assert "projected_reduction_nano_usd" not in projection


def test_a_mistake_is_explained(read):
    assert "comparison_not_found" in read(run="crun_000000000000")
    assert "needs both" in read(to="2020-01-02T00:00:00Z")


def test_a_run_cancelled_before_dispatch_has_no_pass_and_no_price(read, cancelled):
    printed = read(**cancelled)
    assert (printed["state"], printed["outcome"]) == ("abandoned", "not_enough_evidence")
    assert (printed["unknown_count"], printed["pass_count"], printed["baseline_pass_count"]) == (2, 0, 0)
    assert printed["observed_spend"] is None
    assert [arm["priced_cases"] for arm in printed["cost"]["per_arm"]] == [0, 0]
    assert printed["cost"].get("sample_serving_cost_reduction") is None
