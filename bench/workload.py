"""Seeded cases, and a simulated provider that answers them and counts its calls."""

import asyncio
import json
import random
import re
import socket
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

LABELS = ["billing", "shipping", "account", "security"]
# Each model's share of right answers.
ARMS = {"big": 0.9, "small": 0.85}
# The same judge, in the form of reply that each tool asks for.
JUDGES: dict[str, Callable[[bool], object]] = {
    "judge-switchproof": lambda right: {"reason": "It was checked.", "verdict": "pass" if right else "fail"},
    "judge-promptfoo": lambda right: {"reason": "It was checked.", "pass": right, "score": int(right)},
}
SENTENCES = [
    "I was charged twice for one order, and the refund has not arrived.",
    'The parcel says "delivered", but nothing is at the door.',
    "Someone changed my address last night.\nIt was not me.",
    "Die Rückerstattung für März fehlt, obwohl die Größe falsch war.",
    "注文した商品がまだ届いていません。確認していただけますか。",
    "Не могу войти в учётную запись после смены пароля.",
    "لم أستلم الطلب حتى الآن، أرجو المساعدة.",
    "Ça fait trois semaines 😞 et toujours rien 📦.",
]


@dataclass
class Case:
    text: str
    label: str
    answers: dict[str, str]
    right: dict[str, bool]


def make_case(number: int) -> Case:
    dice = random.Random(number)
    label, wrong = dice.sample(LABELS, 2)
    right = {model: dice.random() < share for model, share in ARMS.items()}

    def prose() -> str:
        """One text in five is long: 2 to 5 KB."""
        return " ".join(dice.choices(SENTENCES, k=dice.randint(30, 70) if dice.random() < 0.2 else dice.randint(1, 4)))

    answers = {
        model: f"Reply of {model} to {number}. {prose()}\nLabel: {label if right[model] else wrong}" for model in ARMS
    }
    return Case(f"Ticket {number}. {prose()}", label, answers, right)


def response(model: str, content: str) -> bytes:
    usage = {"prompt_tokens": 60, "completion_tokens": 1 + len(content) // 4, "total_tokens": 61 + len(content) // 4}
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    reply = {"id": "c", "object": "chat.completion", "created": 1, "model": model, "choices": [choice], "usage": usage}
    body = json.dumps(reply, ensure_ascii=False).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class Provider:
    """Answers from a thread of its own, with replies made beforehand so that it costs the tools little CPU."""

    def __init__(self, cases: list[Case]) -> None:
        self.delay = 0.0
        # By model, case and, for a judge, the arm that it grades.
        self.calls: Counter[tuple[str, int, str | None]] = Counter()
        self.replies: dict[tuple[str, int, str | None], bytes] = {}
        for number, case in enumerate(cases):
            for arm in ARMS:
                self.replies[arm, number, None] = response(arm, case.answers[arm])
                for judge, verdict in JUDGES.items():
                    self.replies[judge, number, arm] = response(judge, json.dumps(verdict(case.right[arm])))
        listener = socket.create_server(("127.0.0.1", 0))
        self.base_url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        threading.Thread(target=asyncio.run, args=[self.serve(listener)], daemon=True).start()

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.get_running_loop().create_server(lambda: Connection(self), sock=listener)
        await server.serve_forever()

    def answer(self, body: bytes) -> bytes:
        model = re.findall(rb'"model": ?"([\w-]+)"', body)[0].decode()
        if model in JUDGES:
            arm, number = re.findall(rb"Reply of (\w+) to (\d+)", body)[0]
            call = (model, int(number), arm.decode())
        else:
            call = (model, int(re.findall(rb"Ticket (\d+)", body)[0]), None)
        self.calls[call] += 1
        return self.replies[call]


class Connection(asyncio.Protocol):
    def __init__(self, provider: Provider) -> None:
        self.provider, self.received = provider, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        if not body or len(body) < int(re.findall(rb"content-length: (\d+)", head.lower())[0]):
            return
        self.received, reply = b"", self.provider.answer(body)
        if self.provider.delay:
            asyncio.get_running_loop().call_later(self.provider.delay, self.transport.write, reply)
        else:
            self.transport.write(reply)
