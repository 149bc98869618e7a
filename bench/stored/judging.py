"""Calls that try a check or a judge."""

from call import Call, Makers
from fill import Filled

KNOWN_VERDICTS = 100


def writes(filled: Filled) -> Makers:
    judge = f"/scorers/{filled.ids['scr']}"
    attempt = {"case_id": filled.ids["case"], "answer": {"text": "billing 1"}, "expected": "billing 1"}
    trial = {"judge": filled.new_judge["judge"], "attempt": attempt}

    def known_verdicts() -> dict[str, object]:
        answers = ({"input": f"Frage {next(filled.fresh)}", "answer": "Ja"} for _ in range(KNOWN_VERDICTS))
        return {"answers": [answer | {"notes": "Nein", "verdict": "fail"} for answer in answers]}

    def run_known_verdicts() -> Call:
        filled.site.api(f"{judge}/known-verdicts", known_verdicts(), "PUT")
        return Call(filled.approval(f"{judge}/known-verdicts"))

    filled.site.api(f"{judge}/known-verdicts", known_verdicts(), "PUT")
    return {
        "scorers.try_checks": lambda: Call({"checks": [{"kind": "label"}], "attempt": attempt}),
        "scorers.judge_trials.preflight": lambda: Call(trial),
        "scorers.judge_trials.run": lambda: Call(trial | filled.approval("/scorers/try-judge", trial)),
        "scorers.controls.set": lambda: Call(filled.new_judge["controls"]),
        "scorers.controls.preflight": Call,
        "scorers.controls.run": lambda: Call(filled.approval(f"{judge}/controls")),
        "scorers.known_verdicts.set": lambda: Call(known_verdicts()),
        "scorers.known_verdicts.preflight": Call,
        "scorers.known_verdicts.run": run_known_verdicts,
    }
