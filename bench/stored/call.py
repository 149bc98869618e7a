"""One call of the API, however it is then sent."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Call:
    """What is left out of `ids` is taken from what is stored."""

    body: Any = None
    query: dict[str, Any] = field(default_factory=dict)
    ids: dict[str, Any] = field(default_factory=dict)
    upload: bytes | None = None
    # Puts things back, outside the timing.
    tidy: Callable[[], object] | None = None


# Each operation's id, with what makes a call of it that will succeed.
Makers = dict[str, Callable[[], Call]]
