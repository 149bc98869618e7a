"""The `switchproof cloud` command that makes each call."""

import itertools
import json
import secrets
import string
import subprocess
from typing import Any

from call import Call
from calls import Operation
from clients import Client, environment, millis
from installation import Site

RUN = "--comparison {cmp} --run {crun}"
SHORTLIST = "--comparison {cmp} --shortlist {csl}"
SELECTION = (
    "--dataset {selection[dataset][dataset_id]} --dataset-version 1 --dataset-digest {selection[dataset][digest]} "
    "--baseline-release {selection[baseline_release_id]} --scorer-file {selection[scorer]:file} "
    "--candidate-draft-revision {selection[candidate_draft_revision]} --rule-file {selection[rule]:file} "
    "--ceiling-micro-usd {selection[ceiling_micro_usd]} --idempotency-key {idempotency_key}"
)
HEAD_CHANGE = "--release {release_id} --expected-revision {expected_revision}"
ROLLOUT_STEPS = ["get", "pause", "resume", "rollback"]
# Braces take the call's ids and the members of its body. Its query follows as flags.
COMMANDS = {
    "identity.get": "whoami",
    "budget.get": "budget",
    "connections.list": "connections",
    "insights.get": "insights",
    "comparisons.create": "comparison create --name {name} --kind {kind}",
    "comparisons.list": "comparison list",
    "comparisons.get": "comparison get --comparison {cmp}",
    "comparisons.samples.publish": "comparison samples publish --comparison {cmp} {cases:flags}",
    "comparisons.samples.list": "comparison samples list --comparison {cmp}",
    "comparisons.samples.get": "comparison samples get --comparison {cmp} --version {ver}",
    "comparisons.runs.preflight": "comparison run preflight --comparison {cmp} --plan-file {plan:file}",
    "comparisons.runs.start": "comparison run start --comparison {cmp} --plan-file {plan:file} "
    "--approved-epoch {approved_epoch} --idempotency-key {key}",
    "comparisons.runs.get": f"comparison run get {RUN}",
    "comparisons.runs.list": "comparison run list --comparison {cmp}",
    "comparisons.runs.cancel": f"comparison run cancel {RUN}",
    "comparisons.runs.candidates": f"comparison run candidates {RUN}",
    "comparisons.runs.next_plan": f"comparison run next-plan {RUN}",
    "comparisons.shortlists.preflight": "comparison shortlist preflight --comparison {cmp} --plan-file {plan:file}",
    "comparisons.shortlists.start": "comparison shortlist start --comparison {cmp} --plan-file {plan:file} "
    "--approved-epoch {approved_epoch} --idempotency-key {key}",
    "comparisons.shortlists.list": "comparison shortlist list --comparison {cmp}",
    "comparisons.shortlists.get": f"comparison shortlist get {SHORTLIST}",
    "comparisons.shortlists.cancel": f"comparison shortlist cancel {SHORTLIST}",
    "comparisons.shortlists.resume": f"comparison shortlist resume {SHORTLIST} --expected-round {{expected_round}}",
    "comparisons.results.get": f"comparison results {RUN}",
    "comparisons.verdicts.list": f"comparison verdicts {RUN}",
    "comparisons.cases.get": f"comparison case {RUN} --ordinal {{ordinal}}",
    "comparisons.exports.get": f"comparison export {RUN} --format {{file:stem}} --output {{output}}",
    "comparisons.verdicts.review": f"comparison review {RUN} --case {{case_id}} --case-version 1 --arm 2 "
    "--outcome {outcome} --note-file {note:file}",
    "comparisons.blind.list": f"comparison blind list {RUN}",
    "comparisons.blind.get": f"comparison blind get {RUN} --ordinal {{ordinal}}",
    "comparisons.blind.review": f"comparison blind review {RUN} --ordinal {{ordinal}} --side {{side}} "
    "--outcome {outcome} --expected-review-count {expected_review_count}",
    "comparisons.decisions.create": f"comparison decide {RUN} --claimed-outcome {{claimed_outcome}} "
    "--action {action} --rationale-file {rationale:file}",
    "comparisons.decisions.list": f"comparison decisions {RUN}",
    "comparison_definitions.create": f"comparison definition create --name {{name}} --kind {{kind}} {SELECTION}",
    "comparison_definitions.get": "comparison definition get --definition {cdef}",
    "comparison_definitions.list": "comparison definition list",
    "comparison_definitions.versions.create": "comparison definition version create --definition {cdef} "
    f"--expected-version {{expected_version}} {SELECTION}",
    "comparison_definitions.runs.list": "comparison definition run list --definition {cdef}",
    "test_cases.import": "case import {upload:file}",
    "test_cases.list": "case list",
    "test_cases.export": "case export --output {output}",
    "test_cases.draw": "case draw --size {draw[size]} --seed {draw[seed]}",
    "datasets.create": "dataset create --name {name} --examples-file {examples:file}",
    "datasets.versions.create": "dataset publish --dataset {ds} --expected-version 1 --examples-file {examples:file}",
    "datasets.save_as_case": "dataset save-as-case --dataset {ds} --expected-version 1 --item {item_id}",
    "datasets.get": "dataset get --dataset {ds}",
    "datasets.list": "dataset list",
    "releases.create": "release create --draft-revision {draft_revision} --comparison {comparison[comparison_id]} "
    "--run {comparison[run_id]} --decision {comparison[decision_id]}",
    "releases.list": "release list",
    "releases.get": "release get --release {rel}",
    "releases.head": "release head",
    "releases.deploy": f"release deploy {HEAD_CHANGE}",
    "releases.rollback": f"release rollback {HEAD_CHANGE}",
    "releases.history": "release history",
    "rollouts.start": f"rollout start {HEAD_CHANGE}",
    "rollouts.list": "rollout list",
    "rollouts.advance": "rollout advance --rollout {rollout_id} --from-stage {from_stage}",
    **{f"rollouts.{step}": f"rollout {step} --rollout {{rollout_id}}" for step in ROLLOUT_STEPS},
    "storage.get": "data storage",
    "webhooks.list": "webhook list",
    "webhooks.deliveries.list": "webhook deliveries",
    "members.list": "member list",
    "keys.list": "key list",
    "audit.list": "audit",
    "drafts.create": "draft create --configuration-file {configuration:file}",
    "drafts.list": "draft list",
    "drafts.get": "draft get --revision {revision}",
    "scorers.list": "scorer list",
    "scorers.create": "scorer create --file {plan:file}",
    "scorers.get": "scorer get --scorer {scr}",
    "scorers.try_match": "scorer try --scorer {matcher} --answer 4 --label {label}",
    "scorers.retire": "scorer retire --scorer {scr}",
    "scorers.controls.get": "scorer controls get --scorer {scr}",
    "scorers.controls.preflight": "scorer controls preflight --scorer {scr}",
    "scorers.controls.run": "scorer controls run --scorer {scr} --approved-epoch {approved_epoch} "
    "--idempotency-key {key}",
}
# Members of a query that no flag sets.
NO_FLAG = {"critical", "file_name"}


class Arguments(string.Formatter):
    def __init__(self, site: Site) -> None:
        self.files = (site.folder / f"argument-{number}" for number in itertools.cycle(range(4)))

    def format_field(self, value: Any, format_spec: str) -> str:
        match format_spec:
            case "file":
                path = next(self.files).with_suffix(".csv" if isinstance(value, bytes) else ".json")
                path.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
                return str(path)
            case "flags":
                return " ".join(f"--case={case['case_id']}:1" for case in value)
            case "stem":
                return str(value.partition(".")[0])
        return str(value)


def command_line(site: Site, matcher: str) -> Client:
    """Timed from start to exit, with its own look-up of the key's scope."""
    arguments = Arguments(site)

    def run(operation: Operation, call: Call) -> float:
        body = call.body or {}
        plan = {name: value for name, value in body.items() if name != "approved_epoch"}
        extras = {"plan": plan, "upload": call.upload, "key": secrets.token_hex(8), "output": site.folder / "output"}
        words = arguments.format(COMMANDS[operation.id], matcher=matcher, **call.ids | body | extras).split()
        words += [f"--{name.replace('_', '-')}={value}" for name, value in call.query.items() if name not in NO_FLAG]
        return run_binary(site, "cloud", *words)

    return run


def run_binary(site: Site, *words: str) -> float:
    def run() -> None:
        done = subprocess.run([site.binary, *words], env=environment(site), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"switchproof {' '.join(words)[:400]}: {done.stderr}")

    return millis(run)
