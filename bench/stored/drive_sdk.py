"""Makes the call on each line of its input through the Python SDK, and prints how many milliseconds it took."""

import functools
import inspect
import json
import keyword
import sys
import time
from collections.abc import Callable
from typing import Any

from switchproof import Client


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def bind(asked: dict[str, Any]) -> Callable[[], object]:
    ids, body, query = asked["ids"], asked["body"], asked["query"]
    if asked["operation"] == "comparisons.results.get":
        cohort: Any = {name.removeprefix("cohort_"): value for name, value in query.items()}
        return functools.partial(client.comparisons.results, scope, *ids, cohort=cohort)
    if asked["operation"] == "releases.create":
        return functools.partial(client.releases.create, *scope, **body)
    method: Any = functools.reduce(getattr, map(identifier, asked["operation"].split(".")), client)
    arguments = [scope] * asked["scoped"] + ids + ([asked["upload"].encode()] if asked["upload"] else [])
    keywords = {identifier(name): value for name, value in query.items()}
    keywords |= {"idempotency_key": asked["key"]} if asked["key"] else {}
    takes_body = inspect.signature(method).parameters.get("body")
    if takes_body and takes_body.kind is takes_body.POSITIONAL_ONLY:
        return functools.partial(method, *arguments, body, **keywords)
    return functools.partial(method, *arguments, **body or {}, **keywords)


with Client() as client:
    scope = client.scope()
    for line in sys.stdin:
        call, started = bind(json.loads(line)), time.perf_counter()
        call()
        print((time.perf_counter() - started) * 1000, flush=True)
