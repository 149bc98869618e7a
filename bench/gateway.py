"""The gateway beside TensorZero, and beside nginx as a plain proxy, in front of one provider."""

import asyncio
import contextlib
import json
import os
import resource
import socket
import subprocess
import sys
import urllib.parse
import urllib.request
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness import (
    ENVIRONMENT,
    Figures,
    Row,
    Switchproof,
    amount,
    free_port,
    medians,
    print_table,
    progress,
    resident_mib,
    running,
    times_less,
)
from tools import Bench

ROUNDS = 7
SECONDS = 2
CONNECTIONS = 32
MOST_STREAMS_MIB = 200
STREAMS = 2000
PROMPT = "I was charged twice for my März order, and the refund has not arrived. What should I do now?"
USAGE = {"prompt_tokens": 31, "completion_tokens": 2, "total_tokens": 33}
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "billing"}, "finish_reason": "stop"}
REPLY = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [CHOICE], "usage": USAGE}
MESSAGE = {
    "id": "c",
    "type": "message",
    "role": "assistant",
    "model": "m",
    "content": [{"type": "text", "text": "billing"}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 31, "output_tokens": 2},
}
CHUNKS = 300
LARGE_BYTES = 75_000
TOOLS = 20

NGINX = """daemon off; pid {dir}/{port}.pid; error_log stderr error; events {{ worker_connections 1024; }}
http {{ access_log off; keepalive_requests 100000000; {upstream} server {{ listen 127.0.0.1:{port}; {location} }} }}"""
TENSORZERO = """gateway.disable_pseudonymous_usage_analytics = true
gateway.observability.enabled = false
[models.m]
routing = ["p"]
providers.p = {{ type = "openai", model_name = "m", api_base = "{m}", api_key_location = "none" }}
[models.stream]
routing = ["p"]
providers.p = {{ type = "openai", model_name = "m", api_base = "{stream}", api_key_location = "none" }}
[models.anthropic]
routing = ["p"]
providers.p = {{ type = "anthropic", model_name = "m", api_base = "{anthropic}", api_key_location = "env::KEY" }}"""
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
    pid: int | None = None
    members: dict[str, Any] = field(default_factory=dict)

    def body(self, **members: Any) -> str:
        question = {"model": self.model, "messages": [{"role": "user", "content": PROMPT}]}
        return json.dumps({**question, **self.members, **members})


@dataclass
class Workload:
    """Traffic other than the short request, with how often its answer says "billing" and the ratio that is aimed at."""

    name: str
    route: str
    members: dict[str, Any]
    target: float
    words: int = 1

    def aimed_at(self, target: Target) -> Target:
        return replace(target, model=target.model.removesuffix("m") + self.route, members=self.members)


def large_request() -> dict[str, Any]:
    """An agent's request: its tools, and then turns until it is as long as it should be."""
    fields = {f"field_{n}": {"type": "string", "description": f"Part {n} of the order to find."} for n in range(8)}
    schema = {"type": "object", "properties": fields, "required": ["field_0"]}
    functions = ({"name": f"tool_{n}", "description": PROMPT, "parameters": schema} for n in range(TOOLS))
    turns = [{"role": "user", "content": PROMPT}]
    request = {"tools": [{"type": "function", "function": function} for function in functions], "messages": turns}
    while len(json.dumps(request)) < LARGE_BYTES:
        turns += [{"role": role, "content": PROMPT * 8} for role in ["assistant", "user"]]
    return request


WORKLOADS = [
    Workload("Translated to Anthropic's format", "anthropic", {"max_tokens": 16}, 2),
    Workload(f"{LARGE_BYTES // 1000} KB requests with {TOOLS} tools", "m", large_request(), 16),
    Workload(f"Streams of {CHUNKS} chunks", "stream", {"stream": True}, 4.8, CHUNKS),
]


def answering(reply: dict[str, Any]) -> str:
    return f"default_type application/json; return 200 '{json.dumps(reply)}';"


def streaming() -> str:
    """nginx takes no setting of over 4 KB, so the chunks come from a variable."""

    def event(choices: list[Any], **more: Any) -> str:
        return f"data: {json.dumps({**REPLY, 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n"

    word = event([{"index": 0, "delta": {"content": "billing"}, "finish_reason": None}], usage=None)
    end = event([{"index": 0, "delta": {}, "finish_reason": "stop"}], usage=None) + event([]) + "data: [DONE]\n\n"
    return f"default_type text/event-stream; set $word '{word}'; return 200 '{'${word}' * CHUNKS}{end}';"


def nginx(stack: contextlib.ExitStack, folder: Path, location: str, upstream: str = "") -> str:
    port = free_port()
    config = folder / f"{port}.conf"
    config.write_text(NGINX.format(dir=folder, port=port, upstream=upstream, location=f"location / {{ {location} }}"))
    stack.enter_context(running(["nginx", "-e", "stderr", "-c", str(config)]))
    return f"127.0.0.1:{port}"


def tensorzero(stack: contextlib.ExitStack, folder: Path, providers: dict[str, str]) -> Target:
    config = folder / "tensorzero.toml"
    config.write_text(TENSORZERO.format(**providers))
    command = [sys.executable, "-c", START_TENSORZERO, str(config)]
    # It warns on every translated request, which would slow it and then fill the pipe.
    environment = {**ENVIRONMENT, "KEY": "none", "RUST_LOG": "error"}
    process = stack.enter_context(running(command, stdout=subprocess.PIPE, env=environment))
    assert process.stdout
    base_url = next(line for line in process.stdout if line.startswith("http"))
    return Target("TensorZero", base_url.strip().rstrip("/"), "tensorzero::model_name::m", pid=process.pid)


def wrk(folder: Path, target: Target, connections: int) -> Figures:
    script = folder / "request.lua"
    script.write_text(f"""wrk.method, wrk.body = "POST", [==[{target.body()}]==]
        wrk.headers = {{["Content-Type"] = "application/json", Authorization = "Bearer {target.key}"}}
        done = function(run, latency) print(run.requests / run.duration * 1e6, latency:percentile(50) / 1e3,
            run.requests, run.errors.status + run.errors.read + run.errors.connect + run.errors.timeout) end""")
    command = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{SECONDS}",
        f"--script={script}",
        f"{target.base_url}/chat/completions",
    ]
    *figures, errors = map(float, subprocess.check_output(command, text=True).splitlines()[-1].split())
    if errors:
        sys.exit(f"{errors:.0f} requests to {target.name} failed.")
    return dict(zip(["rate", "p50", "requests"], figures, strict=True))


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def one_round(folder: Path, target: Target) -> Figures:
    progress(f"wrk: {target.name}")
    alone = wrk(folder, target, 1)
    before = cpu_seconds(target.pid) if target.pid else 0
    loaded = wrk(folder, target, CONNECTIONS)
    cpu = {"cpu": (cpu_seconds(target.pid) - before) / loaded["requests"] * 1e6} if target.pid else {}
    return {"p50": alone["p50"], "rate": loaded["rate"], **cpu}


def rate_row(measure: str, ours: float, theirs: float, target: float) -> Row:
    return Row(
        measure, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}×", f"{target:g}×", ours / theirs >= target
    )


def require_whole_answer(target: Target, words: int) -> None:
    """wrk sees only the status, and a stream that fails has a 200 too."""
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {target.key}"}
    request = urllib.request.Request(f"{target.base_url}/chat/completions", target.body().encode(), headers)
    answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read().decode()
    if answer.count("billing") != words or '"error"' in answer:
        sys.exit(f"{target.name} did not pass the whole answer on: {answer[-400:]}")


def rate_under(folder: Path, workload: Workload, gateways: list[Target]) -> Row:
    progress(f"wrk: {workload.name}")
    targets = [workload.aimed_at(gateway) for gateway in gateways]
    for target in targets:
        require_whole_answer(target, workload.words)
    rounds = [[wrk(folder, target, CONNECTIONS) for target in targets] for _ in range(ROUNDS)]
    ours, theirs = (medians(own)["rate"] for own in zip(*rounds, strict=True))
    return rate_row(f"{workload.name}, a second", ours, theirs, workload.target)


def rate_and_latency(folder: Path, targets: list[Target]) -> tuple[list[Row], str]:
    rounds = [[one_round(folder, target) for target in targets] for _ in range(ROUNDS)]
    direct, proxy, ours, theirs = (medians(own) for own in zip(*rounds, strict=True))
    rows = [rate_row(f"Requests a second, {CONNECTIONS} connections", ours["rate"], theirs["rate"], 4)]
    rows += [rate_under(folder, workload, targets[-2:]) for workload in WORKLOADS]
    rows.append(times_less("CPU time a request", ours["cpu"], theirs["cpu"], "µs"))
    rows.append(times_less("Added latency, p50", ours["p50"] - direct["p50"], theirs["p50"] - direct["p50"], "ms", 2))
    note = (
        f"Medians of {ROUNDS} rounds of {SECONDS} s. nginx as a plain proxy "
        f"adds {amount(proxy['p50'] - direct['p50'], 'ms')}, and takes {proxy['rate']:,.0f} requests a second. "
        f"Switchproof reaches {ours['rate'] / proxy['rate']:.0%} of its rate."
    )
    return rows, note


async def hold_streams(gateway: Switchproof, listener: socket.socket) -> Row:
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
        memory = resident_mib(gateway.process.pid)
        finish.set()
        dropped = (await clients).count(False)
    met, target = not dropped and memory < MOST_STREAMS_MIB, f"none, {MOST_STREAMS_MIB} MiB"
    return Row(f"{STREAMS:,} open streams", amount(memory, "MiB"), "", f"{dropped} dropped", target, met)


def run(bench: Bench) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (3 * STREAMS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with contextlib.ExitStack() as stack:
        folder = bench.new_folder()
        provider = nginx(stack, folder, answering(REPLY))
        addresses = {
            "m": provider,
            "anthropic": nginx(stack, folder, answering(MESSAGE)),
            "stream": nginx(stack, folder, streaming()),
        }
        providers = {route: f"http://{address}/v1" for route, address in addresses.items()}
        forward = 'proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection "";'
        proxy = nginx(stack, folder, forward, f"upstream provider {{ server {provider}; keepalive 64; }}")
        holder = socket.create_server(("127.0.0.1", 0))
        gateway = Switchproof(stack, bench.binary, folder)
        gateway.deploy({**providers, "held": f"http://127.0.0.1:{holder.getsockname()[1]}/v1"})
        targets = [
            Target("provider", f"http://{provider}/v1"),
            Target("nginx", f"http://{proxy}/v1"),
            Target("Switchproof", f"{gateway.url}/v1", key=gateway.runtime_key, pid=gateway.process.pid),
            tensorzero(stack, folder, providers),
        ]
        rows, note = rate_and_latency(folder, targets)
        rows.append(asyncio.run(hold_streams(gateway, holder)))
    print_table("The gateway", "TensorZero", rows, note)
