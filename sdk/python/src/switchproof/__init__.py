"""A typed client for the Switchproof API."""

from .client import Client, Cohort, CompareResult
from .errors import Refusal, SwitchproofError, Unanswered
from .generated import types
from .transport import ComparisonScope, Envelope

__all__ = [
    "Client",
    "Cohort",
    "CompareResult",
    "ComparisonScope",
    "Envelope",
    "Refusal",
    "SwitchproofError",
    "Unanswered",
    "types",
]
