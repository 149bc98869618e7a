"""Measures the gateway beside nginx, and TensorZero if it is installed, against one loopback provider in one run.

Needs nginx and wrk. TensorZero may only run with no way out, so give it a network namespace of its own:

    unshare -n sh -c 'ip link set lo up && python3 bench/gateway.py target/release/switchproof'
"""

import argparse
import asyncio
import contextlib
import importlib.util
import json
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROUNDS = 3
STREAMS = 2000
PROMPT = "I was charged twice for my März order, and the refund has not arrived. What should I do now?"
USAGE = {"prompt_tokens": 31, "completion_tokens": 2, "total_tokens": 33}
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "billing"}, "finish_reason": "stop"}
REPLY = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [CHOICE], "usage": USAGE}

NGINX = """daemon off; pid {dir}/{port}.pid; error_log stderr error; events {{ worker_connections 1024; }}
http {{ access_log off; keepalive_requests 100000000; {upstream} server {{ listen 127.0.0.1:{port}; {location} }} }}"""
TENSORZERO = """gateway.disable_pseudonymous_usage_analytics = true
gateway.observability.enabled = false
[models.m]
routing = ["p"]
providers.p = {{ type = "openai", model_name = "m", api_base = "{provider}", api_key_location = "none" }}"""
START_TENSORZERO = """import sys, time, tensorzero.tensorzero as t
gateway = t._start_http_gateway(
    config_file=sys.argv[1], clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
print(gateway.base_url, flush=True)
time.sleep(3600)"""


@dataclass
class Target:
    name: str
    base_url: str
    model: str = "m"
    key: str = "none"

    def body(self, **members: Any) -> str:
        return json.dumps({"model": self.model, "messages": [{"role": "user", "content": PROMPT}], **members})


@contextlib.contextmanager
def running(command: list[str], **pipes: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def nginx(stack: contextlib.ExitStack, folder: Path, location: str, upstream: str = "") -> str:
    port = free_port()
    config = folder / f"{port}.conf"
    config.write_text(NGINX.format(dir=folder, port=port, upstream=upstream, location=f"location / {{ {location} }}"))
    stack.enter_context(running(["nginx", "-c", str(config)]))
    return f"127.0.0.1:{port}"


def tensorzero(stack: contextlib.ExitStack, folder: Path, provider: str) -> Target:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("TensorZero is installed, so run this in a network namespace that has only loopback.")
    config = folder / "tensorzero.toml"
    config.write_text(TENSORZERO.format(provider=provider))
    process = stack.enter_context(
        running([sys.executable, "-c", START_TENSORZERO, str(config)], stdout=subprocess.PIPE)
    )
    assert process.stdout
    base_url = next(line for line in process.stdout if line.startswith("http"))
    return Target("TensorZero", base_url.strip().rstrip("/"), "tensorzero::model_name::m")


class Switchproof:
    """A fresh installation with its defaults, set up as a person would."""

    def __init__(self, stack: contextlib.ExitStack, binary: str, folder: Path) -> None:
        flags = ["--listen=127.0.0.1:0", f"--data-dir={folder / 'data'}", "--allow-private-host=127.0.0.1"]
        command = [binary, "serve", *flags, "--log-level=warn"]
        self.process = stack.enter_context(running(command, stderr=subprocess.PIPE))
        assert self.process.stderr
        link = urllib.parse.urlsplit(next(line for line in self.process.stderr if "/setup" in line).split()[-1])
        self.url = f"http://{link.netloc}"
        self.browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        owner = {"name": "Bench", "email": "bench@example.com", "password": "only for this benchmark"}
        form = {**owner, **urllib.parse.parse_qs(link.query), "monthly_budget": 10, "content_grant": "true"}
        self.home = self.submit(f"{self.url}/setup", form).url
        self.runtime_key = self.new_key("runtime")
        self.key = self.new_key("management", "metadata.read", "cost.read", "config.write", "releases.deploy")
        self.root = f"{self.url}/portal/api/v1/customer/v1"
        scope = self.api("/identity")["scope"]
        self.root += "/organizations/{org}/workspaces/{workspace}/applications/{app}".format(**scope)
        self.root += "/gateways/{gateway}/environments/{environment}".format(**scope)

    def submit(self, url: str, form: dict[str, Any]) -> Any:
        return self.browser.open(url, urllib.parse.urlencode(form, doseq=True).encode())

    def new_key(self, kind: str, *permissions: str) -> str:
        page = self.submit(f"{self.home}/settings/keys", {"kind": kind, "name": kind, "permissions": permissions})
        return str(re.findall(r"sp[mr]_[\w-]{43}", page.read().decode())[0])

    def api(self, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.root + path, body and json.dumps(body).encode(), headers)
        return json.load(self.browser.open(request))["data"]

    def deploy(self, providers: dict[str, str]) -> None:
        routes = {}
        for name, base_url in providers.items():
            new = {
                "name": name,
                "dialect": "compatible",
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

    def resident_mib(self) -> float:
        return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) / 1024


def wrk(folder: Path, target: Target, connections: int, seconds: int) -> dict[str, float]:
    script = folder / "request.lua"
    script.write_text(f"""wrk.method, wrk.body = "POST", [==[{target.body()}]==]
        wrk.headers = {{["Content-Type"] = "application/json", Authorization = "Bearer {target.key}"}}
        done = function(run, latency) print(run.requests / run.duration * 1e6, latency:percentile(50) / 1e3,
            latency:percentile(99) / 1e3, run.errors.status + run.errors.read + run.errors.connect) end""")
    command = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{seconds}",
        "-s",
        str(script),
        f"{target.base_url}/chat/completions",
    ]
    *figures, errors = map(float, subprocess.check_output(command, text=True).splitlines()[-1].split())
    if errors:
        sys.exit(f"{errors:.0f} requests to {target.name} failed.")
    return dict(zip(["rate", "p50", "p99"], figures, strict=True))


def compare(folder: Path, targets: list[Target], seconds: int) -> None:
    """The first target is the provider itself, whose latency the others add to."""
    runs: dict[str, list[dict[str, float]]] = {target.name: [] for target in targets}
    for target in targets * ROUNDS:
        runs[target.name].append({**wrk(folder, target, 1, seconds), "rate": wrk(folder, target, 32, seconds)["rate"]})
    medians = {name: {key: statistics.median(run[key] for run in own) for key in own[0]} for name, own in runs.items()}
    direct = medians.pop(targets[0].name)
    print(f"{'':12} {'requests/s':>10} {'ours/theirs':>11} {'added p50 ms':>13} {'added p99 ms':>13}")
    for name, own in medians.items():
        p50, p99 = (own[key] - direct[key] for key in ("p50", "p99"))
        ratio = medians["Switchproof"]["rate"] / own["rate"]
        print(f"{name:12} {own['rate']:10,.0f} {ratio:11.2f} {p50:13.3f} {p99:13.3f}")


async def hold_streams(gateway: Switchproof, listener: socket.socket) -> None:
    """Every stream gets a first chunk, and none gets its last until all are open and the memory is read."""
    finish, opened = asyncio.Event(), asyncio.Barrier(STREAMS + 1)

    async def provide(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"}}")
        first = {"choices": [{"index": 0, "delta": {"content": "billing"}}]}
        writer.write(
            f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {json.dumps(first)}\n\n".encode()
        )
        await finish.wait()
        last = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": USAGE}
        writer.write(f"data: {json.dumps(last)}\n\ndata: [DONE]\n\n".encode())
        writer.close()

    async def consume() -> bool:
        reader, writer = await asyncio.open_connection("127.0.0.1", urllib.parse.urlsplit(gateway.url).port)
        body = Target("", "", "held").body(stream=True)
        head = f"Host: bench\r\nConnection: close\r\nAuthorization: Bearer {gateway.runtime_key}"
        writer.write(
            f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        await reader.readuntil(b"billing")
        await opened.wait()
        with contextlib.closing(writer):
            return b"[DONE]" in await reader.read()

    async with await asyncio.start_server(provide, sock=listener, backlog=STREAMS), asyncio.timeout(120):
        clients = asyncio.gather(*(consume() for _ in range(STREAMS)))
        await opened.wait()
        memory = gateway.resident_mib()
        finish.set()
        print(f"{STREAMS:,} open streams: {memory:.0f} MiB, {(await clients).count(False)} dropped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--seconds", type=int, default=3, help="how long each measurement lasts")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (3 * STREAMS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        provider = nginx(stack, folder, f"default_type application/json; return 200 '{json.dumps(REPLY)}';")
        forward = 'proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection "";'
        proxy = nginx(stack, folder, forward, f"upstream provider {{ server {provider}; keepalive 64; }}")
        holder = socket.create_server(("127.0.0.1", 0))
        gateway = Switchproof(stack, arguments.binary, folder)
        gateway.deploy({"m": f"http://{provider}/v1", "held": f"http://127.0.0.1:{holder.getsockname()[1]}/v1"})
        targets = [
            Target("provider", f"http://{provider}/v1"),
            Target("nginx", f"http://{proxy}/v1"),
            Target("Switchproof", f"{gateway.url}/v1", key=gateway.runtime_key),
        ]
        if importlib.util.find_spec("tensorzero"):
            targets.append(tensorzero(stack, folder, targets[0].base_url))
        compare(folder, targets, arguments.seconds)
        asyncio.run(hold_streams(gateway, holder))


if __name__ == "__main__":
    main()
