"""What the benchmark talks to: a Switchproof process, its database, and a simulated provider. All on loopback."""

import asyncio
import contextlib
import http.client
import json
import multiprocessing
import re
import secrets
import socket
import sqlite3
import subprocess
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

API = "/portal/api/v1/customer/v1"
SCOPE = "/organizations/{org}/workspaces/{workspace}/applications/{app}/gateways/{gateway}/environments/{environment}"
PERMISSIONS = "comparisons.run comparisons.review metadata.read cost.read content.read tests.run config.write"
# A run of the largest sample then outlasts the timing.
SLOW_MODEL_SECONDS = 0.2


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Repeats the label that a question holds in brackets, and rambles on about one question in eleven.

    The models `slow` and `slower` take their time, and `broken` hangs up, which leaves an uncertain charge.
    """
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
        while head := await reader.readuntil(b"\r\n\r\n"):
            reply: dict[str, Any] = {"data": [{"id": "big"}]}
            length = re.search(rb"(?i)content-length: ([1-9]\d*)", head)
            request = json.loads(await reader.readexactly(int(length[1]))) if length else {}
            if "messages" in request:
                question, model = request["messages"][-1]["content"], request["model"]
                if model == "broken":
                    return
                rambles = (len(question) + len(model)) % 11 == 0
                label = question.partition("[")[2].partition("]")[0]
                text = f"{model} überlegt: {question[:200]} " * 20 if rambles else label
                usage = {"prompt_tokens": len(question) // 4 + 8, "completion_tokens": min(len(text) // 4 + 1, 64)}
                choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
                reply = {"model": model, "choices": [choice], "usage": usage}
                await asyncio.sleep(SLOW_MODEL_SECONDS if model.startswith("slow") else 0)
            body = json.dumps(reply).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
            )


def serve_provider(listener: socket.socket) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener)).serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def provider() -> Iterator[str]:
    """In a process of its own, so that it takes no time from the thread that measures."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.Process(target=serve_provider, args=(listener,))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.terminate()


def psql(url: str, script: str) -> None:
    subprocess.run(["psql", "-qX", "-v", "ON_ERROR_STOP=1", url], input=script, text=True, check=True)


@contextlib.contextmanager
def throwaway_database(server: str) -> Iterator[str]:
    name = f"switchproof_bench_{secrets.token_hex(4)}"
    psql(server, f"CREATE DATABASE {name}")
    try:
        yield urllib.parse.urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        psql(server, f"DROP DATABASE {name} WITH (FORCE)")


def until(done: Callable[[], object], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        time.sleep(0.02)


class Site:
    """An installation with its defaults. Pages are read with its owner's session, and the API with a key."""

    def __init__(self, binary: str, folder: Path, database_url: str | None) -> None:
        self.binary, self.folder, self.database_url = binary, folder, database_url
        self.cookie = self.key = self.home = self.root = ""

    def start(self) -> None:
        flags = ["--listen=127.0.0.1:0", f"--data-dir={self.folder / 'data'}", "--allow-private-host=127.0.0.1"]
        flags += [f"--database-url={self.database_url}"] if self.database_url else []
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen([self.binary, "serve", *flags], stderr=log)
        until(lambda: self.logged(r"http://127\.0\.0\.1:(\d+)\D"), seconds=30)
        address = self.logged(r"http://(127\.0\.0\.1:\d+)")[0]
        self.url, self.connection = f"http://{address}", http.client.HTTPConnection(address)

    def stop(self) -> None:
        self.connection.close()
        self.process.terminate()
        self.process.wait()

    def logged(self, pattern: str) -> list[str]:
        log = (self.folder / "log").read_text()
        if self.process.poll() is not None:
            raise RuntimeError(f"The server stopped:\n{log}")
        return re.findall(pattern, log)

    def set_up(self) -> None:
        until(lambda: self.logged(r"/setup\?\S+\s"), seconds=30)
        link = urllib.parse.parse_qs(self.logged(r"/setup\?(\S+)")[0])
        owner = {"name": "Bench", "email": "bench@example.com", "password": "only for this benchmark"}
        self.submit("/setup", {**owner, **link, "monthly_budget": 100_000, "content_grant": "true"})
        self.home = self.send("GET", "/")[0].headers["location"]
        self.submit(f"{self.home}/settings/protection", {"protected": "false"})
        self.key = self.new_key("management", [*PERMISSIONS.split(), "releases.deploy", "members.manage"])
        self.root = API + SCOPE.format(**json.loads(self.send("GET", f"{API}/identity")[1])["data"]["scope"])

    def new_key(self, kind: str, permissions: list[str]) -> str:
        key = {"kind": kind, "name": kind, "permissions": permissions, "expires_in_days": "never"}
        page = self.submit(f"{self.home}/settings/keys", key)
        return str(re.findall(r"sp[mr]_[\w-]{43}", page.decode())[0])

    def send(
        self, method: str, path: str, body: bytes | None = None, signed_in: bool = False, **headers: str
    ) -> tuple[http.client.HTTPResponse, bytes]:
        """Anything but a success or a redirect is an error, so a quick refusal is never timed as a quick answer."""
        with_key = path.startswith(API) and not signed_in
        credential = {"authorization": f"Bearer {self.key}"} if with_key else {"cookie": self.cookie}
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.connection.request(method, path, body, {"content-type": "application/json", **credential, **named})
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise RuntimeError(f"{method} {path} answered {response.status}: {content[:400]!r}")
        self.cookie = response.headers.get("set-cookie", self.cookie).split(";")[0]
        return response, content

    def submit(self, path: str, form: dict[str, Any]) -> bytes:
        body = urllib.parse.urlencode(form, doseq=True).encode()
        return self.send("POST", path, body, content_type="application/x-www-form-urlencoded")[1]

    def api(self, path: str, body: Any = None, method: str = "POST", signed_in: bool = False) -> Any:
        """A GET, without a body."""
        method, content = ("GET", None) if body is None else (method, json.dumps(body).encode())
        answer = self.send(method, self.root + path, content, signed_in, idempotency_key=secrets.token_hex(8))[1]
        return json.loads(answer)["data"]

    def execute(self, script: str) -> None:
        """Runs SQL on the stopped installation. PostgreSQL is then tidied, as autovacuum would within minutes."""
        if self.database_url:
            psql(self.database_url, f"SET work_mem = '256MB'; BEGIN; {script} COMMIT; VACUUM ANALYZE;")
        else:
            with contextlib.closing(sqlite3.connect(next((self.folder / "data").glob("*.db")))) as database:
                database.executescript(f"PRAGMA cache_size = -256000; BEGIN; {script} COMMIT;")
