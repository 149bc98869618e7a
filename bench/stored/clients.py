"""The ways to make a call: plain HTTP, and each SDK. Each takes a call and gives the milliseconds that it took."""

import contextlib
import json
import os
import secrets
import subprocess
import time
import urllib.parse
from collections.abc import Callable
from pathlib import Path

from call import Call
from calls import SIGNED_IN_ONLY, Operation
from installation import Site

Client = Callable[[Operation, Call], float]

HERE = Path(__file__).parent
SDK = HERE.parent.parent / "sdk"
SDK_DRIVERS = {
    "Python SDK": [str(SDK / ".venv/bin/python"), str(HERE / "drive_sdk.py")],
    "TypeScript SDK": ["node", str(HERE / "drive_sdk.mjs")],
}


def millis(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def environment(site: Site) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "SWITCHPROOF_BASE_URL": site.url, "SWITCHPROOF_API_KEY": site.key}


def http(site: Site) -> Client:
    def send(operation: Operation, call: Call) -> float:
        path = f"{site.root * operation.scoped}{operation.path.format(**call.ids)}?{urllib.parse.urlencode(call.query)}"
        body = call.upload or (None if call.body is None else json.dumps(call.body).encode())
        signed_in, key = operation.id in SIGNED_IN_ONLY, secrets.token_hex(8)
        return millis(lambda: site.send(operation.method, path, body, signed_in, idempotency_key=key))

    return send


def sdk(stack: contextlib.ExitStack, site: Site, driver: list[str]) -> Client:
    """The driver keeps one client, as a program would, and does the timing itself."""
    variables = environment(site) | {"PYTHONPATH": str(SDK / "python/src")}
    process = stack.enter_context(
        subprocess.Popen(driver, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables)
    )

    def send(operation: Operation, call: Call) -> float:
        assert process.stdin and process.stdout
        asked = {
            "operation": operation.id,
            "scoped": operation.scoped,
            "ids": list(call.ids.values()),
            "upload": call.upload and call.upload.decode(),
            "body": call.body,
            "query": call.query,
            "key": secrets.token_hex(8) if operation.keyed else None,
        }
        print(json.dumps(asked), file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return send
