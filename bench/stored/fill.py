"""Fills an installation: through its API, except for the traffic records."""

import csv
import io
import itertools
import json
import random
import time
import urllib.parse
from dataclasses import dataclass
from typing import Any

from installation import Site, until

CASES, RUNS, RECORDS = 100_000, 1000, 1_000_000
# The usual sample, ten times that, and the most that an admin can allow.
SAMPLES = [50, 500, 10_000]
# Each model has its dollars for a million tokens.
RATES = {"big": "2", "slow": "1", "slower": "1.5", "broken": "1", "tiny": "0.2", "small": "0.5"}
DAY_MS = 86_400_000
SPANS_MS = [1000, 60_000, DAY_MS // 24, DAY_MS // 4, DAY_MS]
ROUTES = [f"route-{number}" for number in range(12)]
LABELS = [f"{topic} {number}" for topic in ["billing", "Rückgabe", "配送", "доступ"] for number in range(10)]
WORDS = "refund invoice parcel Überweisung password 注文 delayed twice отмена café account charged 🙂".split()  # noqa: SIM905

# Latencies are round numbers, so each is its own step; a prompt of 2ⁿ⁻¹ tokens is in band n.
TRAFFIC = """
DELETE FROM traffic_records; DELETE FROM traffic_totals; DELETE FROM traffic_latencies;
WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {records}),
    lanes AS (SELECT id, environment_id, ROW_NUMBER() OVER (ORDER BY id) - 1 AS place FROM traffic_lanes),
    drawn AS (SELECT n, n * n % 1000003 AS dice, CAST(6 + n * n % 1000003 / 12 % 5 AS INTEGER) AS band FROM numbers)
INSERT INTO traffic_records (request_id, environment_id, lane_id, ended_at, latency_ms, ending, status,
                             input_tokens, cached_tokens, output_tokens, input_band, cost, no_price)
SELECT 'req_' || n, environment_id, id, {start} + n * {step},
       CASE WHEN dice % 7 < 4 THEN 300 + dice % 7 * 100 ELSE 500 * (dice % 7 - 2) END,
       CASE WHEN n % 97 > 0 THEN 'served' ELSE 'provider_failed' END, CASE WHEN n % 97 > 0 THEN 200 ELSE 503 END,
       CASE WHEN n % 97 > 0 THEN 1 << (band - 1) END, CASE WHEN n % 97 > 0 THEN 0 END, CASE WHEN n % 97 > 0 THEN 9 END,
       CASE WHEN n % 97 > 0 THEN band ELSE -1 END, CASE WHEN n % 97 > 0 THEN (1000 << band) + 72000 END,
       CASE WHEN n % 97 = 0 THEN 'not_charged' END
FROM drawn CROSS JOIN lanes WHERE place = dice % {lanes};
"""
TOTALS = """
INSERT INTO traffic_totals (environment_id, span, start, lane_id, input_band,
                            requests, errors, priced, unpriced, cost, input_tokens, output_tokens)
SELECT MIN(environment_id), {span}, ended_at - ended_at % {span}, lane_id, input_band, COUNT(*), COUNT(no_price),
       COUNT(cost), 0, COALESCE(SUM(cost), 0), COALESCE(SUM(input_tokens), 0), COALESCE(SUM(output_tokens), 0)
FROM traffic_records GROUP BY 3, 4, 5 ORDER BY 3, 4, 5;
"""
LATENCIES = """
INSERT INTO traffic_latencies (environment_id, span, start, lane_id, up_to_ms, requests)
SELECT MIN(environment_id), {span}, ended_at - ended_at % {span}, lane_id, latency_ms, COUNT(*)
FROM traffic_records WHERE ending = 'served' GROUP BY 3, 4, 5 ORDER BY 3, 4, 5;
"""


@dataclass
class Size:
    """One of each thing that grows with a sample. `ids` are named as the API's paths name them."""

    cases: list[dict[str, Any]]
    ids: dict[str, str]
    examples: list[dict[str, Any]]
    selection: dict[str, Any]

    @property
    def comparison(self) -> str:
        return f"/comparisons/{self.ids['cmp']}"

    @property
    def run(self) -> str:
        return f"{self.comparison}/runs/{self.ids['crun']}"


def case_file(numbers: range) -> bytes:
    chance, file = random.Random(1), io.StringIO()
    rows = csv.writer(file)
    rows.writerow(["input", "label", "route", "tags", "critical"])
    for number in numbers:
        label, words = chance.choice(LABELS), chance.choices(WORDS, k=600 if number % 100 == 0 else 15)
        tags = f"tag-{chance.randrange(30)}" + (", escalated" if number % 4 == 0 else "")
        rows.writerow(
            [f"Ticket {number} [{label}] {' '.join(words)}", label, chance.choice(ROUTES), tags, number % 50 == 0]
        )
    return file.getvalue().encode()


class Filled:
    def __init__(self, site: Site, provider: str) -> None:
        self.site = site
        # Numbers that no stored case has.
        self.fresh = itertools.count(CASES)
        site.submit(f"{site.home}/settings/sample-limit", {"sample_limit": SAMPLES[-1]})
        self.configure(provider)

        file, started = case_file(range(CASES)), time.perf_counter()
        imported = site.send(
            "POST", f"{site.root}/test-cases/import?file_name=cases.csv", file, content_type="text/csv"
        )
        self.import_seconds = time.perf_counter() - started
        chosen = json.loads(imported[1])["data"]["cases"]
        cases = [{"case_id": case["case_id"], "case_version": 1, "critical": case["critical"]} for case in chosen]

        small_runs = RUNS - len(SAMPLES)
        for first in range(0, small_runs, 5):
            comparison = self.comparison(cases[first : first + 10])
            runs = [self.start(comparison, "small") for _ in range(min(5, small_runs - first))]
            self.wait_for(runs[-1])
        self.cases, self.sizes = cases, [self.size(cases[:: CASES // count]) for count in SAMPLES]
        self.add_traffic()
        site.api("/releases/deploy", self.head_change(self.sizes[-1].ids["rel"]))
        self.roll_back()
        self.ids |= {"case": cases[0]["case_id"]}

    def configure(self, provider: str) -> None:
        api, grants = self.site.api, ["application", "comparison", "judge"]
        new = {"name": "Simulated", "dialect": "compatible", "base_url": provider, "secret": "none", "grants": grants}
        connection = api("/connections", new)["connection_id"]
        self.drafts, self.releases, self.configurations = {}, {}, {}
        for model, rate in RATES.items():
            bound = {"model": model, "price": {"input": rate, "output": rate}, "max_output_tokens": 64}
            api(f"/connections/{connection}/bounds", bound)
            route = {"connection_id": connection, "model": model}
            self.configurations[model] = {"configuration": {"routes": dict.fromkeys(ROUTES, route)}}
            self.drafts[model] = api("/drafts", self.configurations[model])["revision"]
            self.releases[model] = api("/releases", {"draft_revision": self.drafts[model]})["release_id"]
        api("/releases/deploy", self.head_change(self.releases["big"]))
        self.scorer = api("/scorers")["items"][0]
        self.matcher = api("/scorers", {"name": "Digit", "settings": {"pattern": r"(\d)"}})["id"]
        controls = dict.fromkeys(["question", "reference_notes", "right", "paraphrase"], "Yes") | {"wrong": "No"}
        api(f"/connections/{connection}/bounds", bound | {"model": "judge", "family": "judge"})
        self.new_judge: dict[str, Any] = {"name": "Judge", "judge": route | {"model": "judge"}, "controls": controls}
        self.new_connection, judge = new, api("/scorers", self.new_judge)
        content = self.site.send("POST", f"{self.site.root}/content-objects", b"A note", content_type="text/plain")[1]
        self.ids = {"conn": connection, "scr": judge["id"], "content": json.loads(content)["data"]["content_id"]}

    def head_change(self, release: str) -> dict[str, Any]:
        return {"release_id": release, "expected_revision": self.site.api("/releases/head")["revision"]}

    def roll_back(self) -> None:
        self.site.api("/releases/rollback", self.head_change(self.releases["big"]))

    def comparison(self, cases: list[dict[str, Any]]) -> str:
        made = self.site.api("/comparisons", {"name": f"Günstiger bei {len(cases):,} Fällen", "kind": "labeled"})
        self.site.api(f"/comparisons/{made['comparison_id']}/samples", {"cases": cases})
        return f"/comparisons/{made['comparison_id']}"

    def plan(self, model: str) -> dict[str, Any]:
        return {
            "sample_set_version": 1,
            "baseline": {"kind": "applied_release", "release_id": self.releases["big"]},
            "candidate": {"kind": "release", "release_id": self.releases[model]},
            "scorer": self.scorer,
            "rule": {"kind": "labeled", "min_pass_count": 1, "no_failure_on_critical_cases": False},
            "ceiling_micro_usd": 500_000_000,
            "concurrency": 16,
        }

    def plan_query(self, model: str) -> str:
        """Nearly the same plan, as the portal's builder writes it."""
        plan = {"baseline": self.releases["big"], "candidate": self.drafts[model], "sample": 1, "ceiling": 500}
        return urllib.parse.urlencode(plan | {"scorer": self.scorer["rubric_digest"], "min_pass_count": 1})

    def approval(self, path: str, request: dict[str, Any] | None = None) -> dict[str, Any]:
        return {"approved_epoch": self.site.api(f"{path}/preflight", request or {})["authority_epoch"]}

    def approved(self, comparison: str, model: str) -> dict[str, Any]:
        return self.plan(model) | self.approval(f"{comparison}/runs", self.plan(model))

    def start(self, comparison: str, model: str) -> str:
        return f"{comparison}/runs/{self.site.api(f'{comparison}/runs', self.approved(comparison, model))['run_id']}"

    def wait_for(self, run: str) -> None:
        until(lambda: self.site.api(run)["terminal_state"])

    def cancel(self, run: str) -> None:
        self.site.api(f"{run}/cancel", {})
        self.wait_for(run)

    def cancel_newest(self, comparison: str) -> None:
        self.cancel(f"{comparison}/runs/{self.site.api(f'{comparison}/runs')['items'][0]['run_id']}")

    def smallest_run(self) -> dict[str, Any]:
        """Returns the ids of a new run of two cases, to which more can be added."""
        run = self.start(self.comparison(self.cases[:2]), "small")
        self.wait_for(run)
        return {"cmp": run.split("/")[2], "crun": run.split("/")[4]}

    def shortlist(self, models: list[str]) -> dict[str, Any]:
        plan = {name: value for name, value in self.plan("small").items() if name != "candidate"}
        candidates = [self.plan(model)["candidate"] for model in models]
        rule = {"kind": "labeled", "max_drop_points": 15, "no_failure_on_critical_cases": False}
        return plan | {"candidates": candidates, "rule": rule}

    def approved_shortlist(self, comparison: str, models: list[str]) -> dict[str, Any]:
        return self.shortlist(models) | self.approval(f"{comparison}/shortlists", self.shortlist(models))

    def start_shortlist(self, comparison: str, models: list[str]) -> str:
        started = self.site.api(f"{comparison}/shortlists", self.approved_shortlist(comparison, models))
        return f"{comparison}/shortlists/{started['shortlist_id']}"

    def wait_for_shortlist(self, shortlist: str) -> None:
        until(lambda: self.site.api(shortlist).get("finished_at"))

    def cancel_shortlist(self, shortlist: str) -> None:
        self.site.api(f"{shortlist}/cancel", {})
        self.wait_for_shortlist(shortlist)

    def size(self, cases: list[dict[str, Any]]) -> Size:
        """A comparison of these cases with a run, a shortlist and all that can follow from them."""
        api, path = self.site.api, self.start(self.comparison(cases), "small")
        self.wait_for(path)
        for case in cases[::25]:
            api(f"{path}/verdicts", review(case))
        run, decision = api(path), api(f"{path}/decisions", DECISION)
        saved = [
            {"origin": "saved_case", "item_id": f"i{at}", "case_id": case["case_id"], "case_version": 1}
            for at, case in enumerate(cases)
        ]
        dataset = api("/datasets", {"name": f"{len(cases):,} tickets", "examples": saved})
        selection = {name: self.plan("small")[name] for name in ["scorer", "rule", "ceiling_micro_usd"]} | {
            "dataset": {name: dataset[name] for name in ["dataset_id", "version", "digest"]},
            "baseline_release_id": self.releases["big"],
            "candidate_draft_revision": self.drafts["small"],
        }
        new = {"name": dataset["name"], "kind": "labeled", "selection": selection, "idempotency_key": dataset["name"]}
        ids = {"cmp": run["comparison_id"], "crun": run["run_id"], "alloc": run["allocation_id"]}
        ids |= {"cdec": decision["decision"]["decision_id"], "ds": dataset["dataset_id"]}
        cited = {"comparison_id": ids["cmp"], "run_id": ids["crun"], "decision_id": ids["cdec"]}
        release = api("/releases", {"draft_revision": self.drafts["small"], "comparison": cited})
        definition = api("/comparison-definitions", new)
        ids |= {"rel": release["release_id"], "cdef": definition["definition_id"]}
        shortlist = self.start_shortlist(path.partition("/runs")[0], ["small", "tiny"])
        self.wait_for_shortlist(shortlist)
        ids |= {"csl": shortlist.rpartition("/")[2]}
        return Size(cases, ids | {"its_comparison": definition["comparison_id"]}, saved, selection)

    def add_traffic(self) -> None:
        """The gateway stamps a request with the present, so 30 days of records and their sums are written as SQL."""
        site, key = self.site, self.site.new_key("runtime", [])
        site.api("/captures/retention", {"days": 7}, "PUT")
        time.sleep(1)  # A gateway takes up to a second to learn of both.
        for number, route in enumerate(ROUTES * 50):
            request = {"model": route, "messages": [{"role": "user", "content": f"Live {number} [billing 1]"}]}
            site.send("POST", "/v1/chat/completions", json.dumps(request).encode(), authorization=f"Bearer {key}")
        site.stop()
        start, step = int(time.time() * 1000) - 30 * DAY_MS, 30 * DAY_MS // RECORDS
        script = TRAFFIC.format(records=RECORDS, start=start, step=step, lanes=len(ROUTES))
        script += "".join(TOTALS.format(span=span) for span in SPANS_MS)
        site.execute(script + "".join(LATENCIES.format(span=span) for span in SPANS_MS[1:]))
        site.start()


DECISION = {"action": "change_route", "claimed_outcome": "meets_bar", "rationale": "Gleich gut, und günstiger."}


def review(case: dict[str, Any]) -> dict[str, Any]:
    return {"case_id": case["case_id"], "case_version": 1, "arm_ordinal": 2, "outcome": "pass", "note": "Geprüft."}
