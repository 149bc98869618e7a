"""What the parts share: processes, a set-up Switchproof, and tables."""

import contextlib
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(os.environ.get("BENCH_PEERS", Path(__file__).parent / ".peers"))
# Nothing else is passed on, so that every tool runs with its defaults.
ENVIRONMENT = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
LONGEST_START_SECONDS = 60

Figures = dict[str, float]


def progress(sentence: str) -> None:
    print(f"{time.strftime('%X')} {sentence}", file=sys.stderr)


@contextlib.contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **{"env": ENVIRONMENT, **options}) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_it_answers(port: int, path: str) -> None:
    deadline = time.monotonic() + LONGEST_START_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
            if connection.recv(1024).startswith(b"HTTP/1.1 200"):
                return
        time.sleep(0.002)
    sys.exit(f"Nothing answered {path} on port {port}.")


def resident_mib(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def medians(runs: Sequence[Figures]) -> Figures:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


@dataclass
class Row:
    measure: str
    ours: str
    theirs: str
    result: str
    target: str = ""
    met: bool | None = None

    def cells(self) -> list[str]:
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return [self.measure, self.ours, self.theirs, self.result, self.target, met]


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def times_less(measure: str, ours: float, theirs: float, unit: str, target: float | None = None) -> Row:
    row = Row(measure, amount(ours, unit), amount(theirs, unit), f"{theirs / ours:.1f}×")
    if target:
        row.target, row.met = f"{target:g}×", theirs / ours >= target
    return row


def print_table(title: str, peer: str, rows: Iterable[Row], note: str) -> None:
    lines = [["Measure", "Switchproof", peer, "Result", "Target", "Met"], ["---", *["--:"] * 4, "---"]]
    lines += [row.cells() for row in rows]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    print(f"### {title}\n\n{table}\n\n{note}\n", flush=True)


class Switchproof:
    """An installation with its defaults, set up as a person would. It takes up what `compare` left in `folder`."""

    def __init__(self, stack: contextlib.ExitStack, binary: str, folder: Path) -> None:
        port, log = free_port(), folder / "serve.log"
        flags = [f"--listen=127.0.0.1:{port}", f"--data-dir={folder / 'data'}", "--allow-private-host=127.0.0.1"]
        self.process = stack.enter_context(
            running([binary, "serve", *flags], stderr=stack.enter_context(log.open("w")))
        )
        wait_until_it_answers(port, "/healthz")
        self.url = f"http://127.0.0.1:{port}"
        self.cookies = urllib.request.HTTPCookieProcessor()
        self.browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), self.cookies)
        owner = {"name": "Bench", "email": "bench@example.com", "password": "only for this benchmark"}
        token = re.findall(r"/setup\?token=(\S+)", log.read_text())
        form = {**owner, "token": token, "monthly_budget": 10, "content_grant": "true"}
        self.home = self.submit(f"{self.url}/setup", form).url.partition("/connections/new")[0]
        self.runtime_key = self.new_key("runtime")
        permissions = ["comparisons.run", "metadata.read", "cost.read", "config.write", "releases.deploy"]
        self.key = self.new_key("management", "content.read", *permissions)
        self.root = f"{self.url}/portal/api/v1/customer/v1"
        scope = self.api("/identity")["scope"]
        self.root += "/organizations/{org}/workspaces/{workspace}/applications/{app}".format(**scope)
        self.root += "/gateways/{gateway}/environments/{environment}".format(**scope)

    def submit(self, url: str, form: dict[str, Any]) -> Any:
        return self.browser.open(url, urllib.parse.urlencode(form, doseq=True).encode())

    def new_key(self, kind: str, *permissions: str) -> str:
        page = self.submit(f"{self.home}/settings/keys", {"kind": kind, "name": kind, "permissions": permissions})
        return str(re.findall(r"sp[mr]_[\w-]{43}", page.read().decode())[0])

    def api(self, path: str, body: Any = None, method: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.root + path, body and json.dumps(body).encode(), headers, method=method)
        return json.load(self.browser.open(request))["data"]

    def deploy(self, providers: dict[str, str]) -> None:
        """Gives each provider a route of its name. One that is named `anthropic` is spoken to as Anthropic is."""
        routes = {}
        for name, base_url in providers.items():
            new = {
                "name": name,
                "dialect": name if name == "anthropic" else "compatible",
                "base_url": base_url,
                "secret": "none",
                "grants": ["application"],
            }
            connection = self.api("/connections", new)["connection_id"]
            self.api(f"/connections/{connection}/bounds", {"model": "m", "price": {"input": "2", "output": "8"}})
            routes[name] = {"connection_id": connection, "model": "m"}
        draft = self.api("/drafts", {"configuration": {"routes": routes}})["revision"]
        release = self.api("/releases", {"draft_revision": draft})["release_id"]
        self.api("/releases/deploy", {"release_id": release, "expected_revision": 0})
        while self.api("/releases/head")["state"] != "applied":
            time.sleep(0.05)
