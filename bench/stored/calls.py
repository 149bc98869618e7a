"""A call of every API operation, and of each that grows with a sample, one at every size."""

import functools
import itertools
import json
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import administration
import judging
import switching
from call import Call, Makers
from fill import CASES, DECISION, ROUTES, Filled, Size, case_file, review
from installation import SCOPE

# A search that finds nothing reads the most.
CASE_FILTERS: list[dict[str, Any]] = [
    {"search": "refund"},
    {"search": "nowhere"},
    {"tag": "escalated"},
    {"tag": "tag-7", "route": "route-3"},
    {"route": "route-3"},
    {"critical": "true"},
    {"cursor": 99_000},
]
# They select a saved draft, which a key may not.
SIGNED_IN_ONLY = {"comparison_definitions.runs.preflight", "comparison_definitions.runs.start"}
# These need a second person, a pairwise run or a log. `privacy.py` times an erasure.
UNTIMED = {
    "members.set",
    "members.remove",
    "comparisons.blind.prefer",
    "test_cases.served_models.add_route",
    "erasures.create",
}
NUMBERS = {"ver": 1, "version": 1, "ordinal": 7, "revision": 1, "to": 2}
QUESTION = {"messages": [{"role": "user", "content": "Wo bleibt mein Paket? [配送 1]"}]}


@dataclass
class Operation:
    id: str
    method: str
    # Under the environment, if it is `scoped`.
    path: str
    scoped: bool
    keyed: bool

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)


@dataclass
class Exercise:
    operation: Operation
    detail: str
    sample: int | None
    stored_ids: dict[str, Any]
    make: Callable[[], Call]

    def next_call(self) -> Call:
        call = self.make()
        call.ids = {name: (self.stored_ids | call.ids)[name] for name in self.operation.parameters}
        return call


def operations(filled: Filled) -> Iterator[Operation]:
    last_of_scope = SCOPE.split("/")[-2]
    for template, methods in json.loads(filled.site.send("GET", "/openapi.json")[1])["paths"].items():
        path = re.sub(rf".*/{last_of_scope}/{{\w+}}", "", template)
        for method, entry in methods.items():
            keyed = any(parameter["name"] == "Idempotency-Key" for parameter in entry.get("parameters", []))
            yield Operation(
                entry["operationId"].removeprefix("customer."), method.upper(), path, path != template, keyed
            )


def exercises(filled: Filled) -> Iterator[Exercise]:
    """A write that is not known here stops the benchmark, so that none goes untimed."""
    once = writes(filled) | administration.writes(filled) | judging.writes(filled) | switching.rollouts(filled)
    by_size = [sized_writes(filled, size) | switching.shortlists(filled, size) for size in filled.sizes]
    for operation in operations(filled):
        if operation.id in UNTIMED:
            continue
        names_a_sample = not filled.sizes[0].ids.keys().isdisjoint(operation.parameters)
        grows = (operation.id in by_size[0] or names_a_sample) and operation.id not in once
        for size, sized in zip(filled.sizes if grows else filled.sizes[:1], by_size, strict=False):
            makers = reads(operation) if operation.method == "GET" else {"": (once | sized)[operation.id]}
            for detail, make in makers.items():
                sample, ids = len(size.cases) if grows else None, filled.ids | size.ids | NUMBERS
                yield Exercise(operation, detail, sample, ids, make)


def reads(operation: Operation) -> Makers:
    if "file" in operation.parameters:
        files = ["cells.csv", "report.html", "bundle.json"]
        return {file: functools.partial(Call, ids={"file": file}) for file in files}
    now = datetime.now(UTC)
    month = {"from": f"{now - timedelta(days=30):%FT%TZ}", "to": f"{now:%FT%TZ}"}
    queries: dict[str, list[dict[str, Any]]] = {
        "connections.bounds.suggest": [{"model": "big"}],
        "test_cases.list": [{}, *CASE_FILTERS],
        "test_cases.export": [{}, {"tag": "tag-7", "route": "route-3"}],
        "comparisons.verdicts.list": [{}, {"filter": "needs_attention"}, {"search": "refund"}, {"search": "nowhere"}],
        "comparisons.results.get": [{}, {f"cohort_{end}": moment for end, moment in month.items()}],
        "insights.get": [{}, month],
    }
    return {query_name(query): functools.partial(Call, query=query) for query in queries.get(operation.id, [{}])}


def query_name(query: dict[str, Any]) -> str:
    named = [f"{name}={value}" if name in ("search", "filter", "range") else name for name, value in query.items()]
    return "&".join(named if len(named) < 4 else ["…"])


def writes(filled: Filled) -> Makers:
    api, fresh, connection = filled.site.api, filled.fresh, f"/connections/{filled.ids['conn']}"
    bound = {"model": "spare", "price": {"input": "1", "output": "2"}, "max_output_tokens": 64}

    def new_case() -> dict[str, Any]:
        request = {"messages": [{"role": "user", "content": f"New {next(fresh)} [billing 1]"}]}
        return {"request": request, "route": ROUTES[0], "expected_label": "billing 1"}

    def revise_case() -> Call:
        case = api("/test-cases", {"cases": [new_case()]})["cases"][0]["case_id"]
        return Call({"case": new_case(), "expected_version": 1}, ids={"case": case})

    def new_matcher() -> dict[str, Any]:
        return {"name": f"Matcher {next(fresh)}", "settings": {"pattern": f"(\\w+) {next(fresh)}"}}

    def trial(model: str) -> dict[str, Any]:
        subject = {"kind": "release", "release_id": filled.releases[model]}
        return {"case_id": filled.ids["case"], "case_version": 1, "subject": subject}

    def approved_trial(model: str) -> dict[str, Any]:
        return trial(model) | {"approved_epoch": api("/trials/preflight", trial(model))["authority_epoch"]}

    def settle(**which: object) -> Call:
        api("/trials", approved_trial("broken"))
        settlement = {**which, "charged_nano_usd": 0, "note": "Not on the invoice."}
        return Call(settlement, ids={"alloc": api("/ledger")["items"][0]["allocation_id"]})

    def remove_bound() -> Call:
        api(f"{connection}/bounds", bound)
        return Call(query={"model": bound["model"]})

    return {
        "budget.set": lambda: Call({"monthly_nano_usd": 10**14 + next(fresh)}),
        "captures.cases.create": lambda: Call({"draw": 50}),
        "captures.retention.set": lambda: Call({"days": 7}),
        "comparisons.create": lambda: Call({"name": "Another", "kind": "labeled"}),
        "connections.create": lambda: Call(filled.new_connection | {"name": f"Spare {next(fresh)}"}),
        "connections.update": lambda: Call({"name": f"Simulated {next(fresh)}"}),
        "connections.bounds.confirm": lambda: Call(bound),
        "connections.bounds.remove": remove_bound,
        "connections.grants.set": lambda: Call({"grants": filled.new_connection["grants"]}),
        "connections.test": lambda: Call({"model": "small"}),
        "content_objects.create": lambda: Call(upload=f"Notiz {next(fresh)} ".encode() * 200),
        "drafts.create": lambda: Call(filled.configurations["small"]),
        "ledger.settle": lambda: settle(ordinal=1, arm_ordinal=2, role="arm"),
        "ledger.settle_all": settle,
        "scorers.create": lambda: Call(new_matcher()),
        "scorers.try_match": lambda: Call({"answer": "It is 4.", "label": "4", "settings": {"pattern": r"is (\d)"}}),
        "scorers.retire": lambda: Call(ids={"scr": api("/scorers", new_matcher())["id"]}),
        "test_cases.versions.create": revise_case,
        "trials.preflight": lambda: Call(trial("small")),
        "trials.run": lambda: Call(approved_trial("small")),
    }


def sized_writes(filled: Filled, size: Size) -> Makers:
    api, fresh, count = filled.site.api, filled.fresh, len(size.cases)
    # An open review would reveal the case that is reviewed blind.
    reviewed = itertools.cycle(size.cases[NUMBERS["ordinal"] :])
    definition = f"/comparison-definitions/{size.ids['cdef']}"

    def numbers() -> range:
        first = next(fresh) * count
        return range(first, first + count)

    def new_cases() -> Call:
        requests = ({"messages": [{"role": "user", "content": f"Neu {number}"}]} for number in numbers())
        return Call({"cases": [{"request": request, "expected_label": "billing 1"} for request in requests]})

    def cancel() -> Call:
        run = filled.start(size.comparison, "slow")
        return Call(ids={"crun": run.rpartition("/")[2]}, tidy=lambda: filled.wait_for(run))

    def start_definition() -> Call:
        plan = api(f"{definition}/runs/preflight", {}, signed_in=True)
        approval = {"approved_plan_digest": plan["plan_digest"], "approved_epoch": plan["authority_epoch"]}
        return Call(keyed(approval), tidy=lambda: filled.cancel_newest(f"/comparisons/{size.ids['its_comparison']}"))

    def revise_definition() -> Call:
        selection = size.selection | {"ceiling_micro_usd": size.selection["ceiling_micro_usd"] + next(fresh)}
        return Call(keyed({"expected_version": api(definition)["current_version"], "selection": selection}))

    def with_authored_example() -> dict[str, Any]:
        example = {"origin": "authored", "item_id": "typed", "request": QUESTION, "route": ROUTES[0]}
        return {"ds": api("/datasets", {"name": "Mixed", "examples": [*size.examples[1:], example]})["dataset_id"]}

    def release() -> Call:
        decision = api(f"{size.run}/decisions", DECISION)["decision"]["decision_id"]
        cited = {"comparison_id": size.ids["cmp"], "run_id": size.ids["crun"], "decision_id": decision}
        return Call({"draft_revision": filled.drafts["small"], "comparison": cited})

    def blind_review() -> Call:
        shown = api(f"{size.run}/blind-cases/{NUMBERS['ordinal']}")["answers"][0]
        return Call({"side": shown["side"], "outcome": "pass", "expected_review_count": shown["review_count"]})

    def roll_back() -> Call:
        api("/releases/deploy", filled.head_change(size.ids["rel"]))
        return Call(filled.head_change(filled.releases["big"]))

    def other_cases() -> list[dict[str, Any]]:
        return filled.cases[next(fresh) - CASES :][:count]

    def ask_again() -> Call:
        return Call(filled.approval(f"{size.run}/cases/{NUMBERS['ordinal']}/ask-again"))

    def tag() -> Call:
        return Call({"case_ids": [case["case_id"] for case in other_cases()], "add_tags": [f"t{next(fresh) % 9}"]})

    return {
        "test_cases.create": new_cases,
        "test_cases.import": lambda: Call(upload=case_file(numbers()), query={"file_name": "more.csv"}),
        "test_cases.change": tag,
        "test_cases.draw": lambda: Call({"draw": {"size": count, "seed": next(fresh)}}),
        "datasets.create": lambda: Call({"name": "Another", "examples": size.examples}),
        "datasets.versions.create": lambda: Call(
            {"expected_version": 1, "examples": size.examples}, ids=with_authored_example()
        ),
        "datasets.save_as_case": lambda: Call({"expected_version": 1, "item_id": "typed"}, ids=with_authored_example()),
        "comparison_definitions.create": lambda: Call(
            keyed({"name": "Again", "kind": "labeled", "selection": size.selection})
        ),
        "comparison_definitions.versions.create": revise_definition,
        "comparison_definitions.runs.preflight": lambda: Call({}),
        "comparison_definitions.runs.start": start_definition,
        "comparisons.samples.publish": lambda: Call({"cases": other_cases()}),
        "comparisons.runs.preflight": lambda: Call(filled.plan("small")),
        "comparisons.runs.start": lambda: Call(
            filled.approved(size.comparison, "slow"), tidy=lambda: filled.cancel_newest(size.comparison)
        ),
        "comparisons.runs.cancel": cancel,
        "comparisons.runs.add_cases": lambda: Call({"case_count": count}, ids=filled.smallest_run()),
        "comparisons.ask_again.preflight": Call,
        "comparisons.ask_again.run": ask_again,
        "comparisons.verdicts.review": lambda: Call(review(next(reviewed))),
        "comparisons.blind.review": blind_review,
        "comparisons.decisions.create": lambda: Call(DECISION),
        "releases.create": release,
        "releases.deploy": lambda: Call(filled.head_change(size.ids["rel"]), tidy=filled.roll_back),
        "releases.rollback": roll_back,
    }


def keyed(body: dict[str, Any]) -> dict[str, Any]:
    return body | {"idempotency_key": secrets.token_hex(8)}
