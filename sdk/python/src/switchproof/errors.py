"""The two ways in which a call fails."""

from .generated.types import Problem, RefusalCode


class SwitchproofError(Exception):
    pass


class Refusal(SwitchproofError):
    """The server said no."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: RefusalCode = problem["type"]
        self.status = problem["status"]
        self.detail = problem["detail"]
        self.request_id = problem["request_id"]

    def __str__(self) -> str:
        field = f"{field}: " if (field := self.problem.get("field")) else ""
        others = "".join(f"\nAlso: {other['detail']}" for other in self.problem.get("others", []))
        return f"{field}{self.detail} ({self.code}, {self.request_id}){others}"


class Unanswered(SwitchproofError):
    """No answer came from Switchproof, so a write may or may not have been carried out."""
