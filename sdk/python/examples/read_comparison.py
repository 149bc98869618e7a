"""Prints a run's evidence as JSON. It only reads.

Set SWITCHPROOF_BASE_URL, SWITCHPROOF_API_KEY, SWITCHPROOF_COMPARISON and SWITCHPROOF_RUN. To project the cost
difference over live traffic, set SWITCHPROOF_FROM and SWITCHPROOF_TO too, and perhaps SWITCHPROOF_RELEASE.
"""

import json
import os
import sys

from switchproof import Client, Cohort, SwitchproofError


def cohort() -> Cohort | None:
    start, end, release = (os.environ.get(f"SWITCHPROOF_{name}") for name in ("FROM", "TO", "RELEASE"))
    if start and end:
        return {"from": start, "to": end, "release_id": release or None}
    if start or end or release:
        sys.exit("A projection needs both SWITCHPROOF_FROM and SWITCHPROOF_TO.")
    return None


def read(client: Client, comparison: str, run: str) -> dict[str, object]:
    scope = client.scope()
    status = client.comparisons.run(scope, comparison, run)["data"]
    if status.get("terminal_state") is None:
        return {"state": status["state"], "observed_spend": status.get("observed_spend")}
    results = client.comparisons.results(scope, comparison, run, cohort=cohort())["data"]
    return {
        "state": status["state"],
        "observed_spend": status.get("observed_spend"),
        "outcome": results["outcome"],
        "case_count": results["case_count"],
        "pass_count": results["pass_count"],
        "baseline_pass_count": results["baseline_pass_count"],
        "unknown_count": results["unknown_count"],
        "gaps": results["gaps"],
        "cost_state": results["cost_state"],
        "cost_reason": results.get("cost_reason"),
        "cost": results.get("cost"),
        "cohort_projection": results.get("cohort_projection"),
    }


if __name__ == "__main__":
    comparison, run = os.environ.get("SWITCHPROOF_COMPARISON"), os.environ.get("SWITCHPROOF_RUN")
    if not comparison or not run:
        sys.exit("Set SWITCHPROOF_COMPARISON and SWITCHPROOF_RUN.")
    try:
        with Client() as client:
            print(json.dumps(read(client, comparison, run), indent=2))
    except (SwitchproofError, ValueError) as error:
        sys.exit(str(error))
