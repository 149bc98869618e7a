"""What a rollout costs the gateway: its rate during a stage, beside its rate with no rollout."""

import contextlib
import statistics
from pathlib import Path
from typing import Any

from harness import Row, Switchproof, print_table, progress
from tools import Bench

from gateway import CONNECTIONS, REPLY, ROUNDS, SECONDS, Target, answering, nginx, wrk

MOST_LOST = 0.1
# No stage ends while it is measured.
ENDLESS = {"min_requests": 2**31, "min_seconds": 0}
STAGES: dict[str, dict[str, Any]] = {
    "A 10% shadow": {"percent": 10, "shadow": True, **ENDLESS},
    "A 5% stage": {"percent": 5, **ENDLESS},
}


def measure(folder: Path, gateway: Switchproof, release: str, stage: dict[str, Any]) -> tuple[float, float, float]:
    """Returns the rates without the rollout and with it, and the share of requests that the new release answered."""
    target = Target("Switchproof", f"{gateway.url}/v1", key=gateway.runtime_key)
    plain = wrk(folder, target, CONNECTIONS)
    new = {"release_id": release, "expected_revision": 1, "stages": [stage, {"percent": 100, **ENDLESS}]}
    path = f"/rollouts/{gateway.api('/rollouts', {**new, 'reason': 'A benchmark.'})['rollout_id']}"
    during = wrk(folder, target, CONNECTIONS)
    ended = gateway.api(f"{path}/rollback", method="POST")
    return plain["rate"], during["rate"], ended["stage_requests"] / during["requests"]


def run(bench: Bench) -> None:
    with contextlib.ExitStack() as stack:
        folder = bench.new_folder()
        gateway = Switchproof(stack, bench.binary, folder)
        gateway.deploy({"m": f"http://{nginx(stack, folder, answering(REPLY))}/v1"})
        configuration = gateway.api("/drafts/1")["configuration"]
        configuration["routes"]["m"]["max_output_tokens"] = 64
        draft = gateway.api("/drafts", {"configuration": configuration})["revision"]
        release = gateway.api("/releases", {"draft_revision": draft})["release_id"]
        rows, shares = [], []
        for name, stage in STAGES.items():
            progress(f"wrk: {name}")
            rounds = [measure(folder, gateway, release, stage) for _ in range(ROUNDS)]
            plain, during, share = (statistics.median(figures) for figures in zip(*rounds, strict=True))
            lost = 1 - during / plain
            target = (f"{MOST_LOST:.0%}", lost <= MOST_LOST) if stage.get("shadow") else ()
            rows.append(
                Row(f"{name}, requests a second", f"{during:,.0f}", f"{plain:,.0f}", f"{lost:.0%} fewer", *target)
            )
            shares.append(f"{share:.1%}")
    note = (
        f"Medians of {ROUNDS} rounds of {SECONDS} s. The new release answered {' and '.join(shares)} of the requests."
    )
    print_table("A rollout", "With no rollout", rows, note)
