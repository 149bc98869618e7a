"""Calls on the way from some models to a switch: preparing a comparison, shortlists and rollouts."""

from typing import Any

from call import Call, Makers
from fill import Filled, Size

SLOW_MODELS = ["slow", "slower"]


def shortlists(filled: Filled, size: Size) -> Makers:
    api, listed = filled.site.api, f"{size.comparison}/shortlists"

    def preparation(models: list[str]) -> dict[str, Any]:
        """Each has a name of its own, since the same request would find its work done."""
        return {
            "name": f"Vorbereitet {next(filled.fresh)}",
            "cases": [case["case_id"] for case in size.cases],
            "max_cases": len(size.cases),
            "candidates": [{"model": model} for model in models],
            "ceiling_micro_usd": filled.plan("small")["ceiling_micro_usd"],
        }

    def cancel_newest(path: str) -> None:
        filled.cancel_shortlist(f"{path}/{api(path)['items'][0]['shortlist_id']}")

    def cancel_launched() -> None:
        cancel_newest(f"/comparisons/{api('/comparisons')['items'][0]['comparison_id']}/shortlists")

    def cancel() -> Call:
        path = filled.start_shortlist(size.comparison, SLOW_MODELS)
        return Call(ids={"csl": path.rpartition("/")[2]}, tidy=lambda: filled.wait_for_shortlist(path))

    def resume() -> Call:
        path = filled.start_shortlist(size.comparison, SLOW_MODELS)
        filled.cancel_shortlist(path)
        body, ids = {"expected_round": api(path)["round"]}, {"csl": path.rpartition("/")[2]}
        return Call(body, ids=ids, tidy=lambda: filled.cancel_shortlist(path))

    return {
        "comparisons.prepare": lambda: Call(preparation(["small", "tiny"])),
        "comparisons.launch": lambda: Call(preparation(SLOW_MODELS), tidy=cancel_launched),
        "comparisons.shortlists.preflight": lambda: Call(filled.shortlist(SLOW_MODELS)),
        "comparisons.shortlists.start": lambda: Call(
            filled.approved_shortlist(size.comparison, SLOW_MODELS), tidy=lambda: cancel_newest(listed)
        ),
        "comparisons.shortlists.cancel": cancel,
        "comparisons.shortlists.resume": resume,
    }


def rollouts(filled: Filled) -> Makers:
    api = filled.site.api

    def new() -> dict[str, Any]:
        return filled.head_change(filled.releases["small"])

    def after(*steps: tuple[str, dict[str, Any]]) -> dict[str, Any]:
        rollout = api("/rollouts", new())["rollout_id"]
        for step, body in steps:
            api(f"/rollouts/{rollout}/{step}", body)
        return {"rollout_id": rollout}

    def roll_back_newest() -> None:
        api(f"/rollouts/{api('/rollouts')['items'][0]['rollout_id']}/rollback", {})

    def completed() -> dict[str, Any]:
        return after(*(("advance", {"from_stage": stage}) for stage in (1, 2, 3)))

    filled.ids |= after(("rollback", {}))
    return {
        "rollouts.start": lambda: Call(new(), tidy=roll_back_newest),
        "rollouts.pause": lambda: Call(ids=after(), tidy=roll_back_newest),
        "rollouts.resume": lambda: Call(ids=after(("pause", {})), tidy=roll_back_newest),
        "rollouts.advance": lambda: Call({"from_stage": 1}, ids=after(), tidy=roll_back_newest),
        "rollouts.rollback": lambda: Call(ids=after()),
        "rollouts.end_watch": lambda: Call(ids=completed(), tidy=filled.roll_back),
    }
