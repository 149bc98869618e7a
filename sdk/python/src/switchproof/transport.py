"""Sends calls, and decides which of them may be sent again."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, Generic, Literal, NamedTuple, TypedDict, TypeVar
from urllib.parse import quote

import httpx

from .errors import Refusal, Unanswered

T = TypeVar("T")

PAUSES_SECONDS = (0.25, 1.0)


class ComparisonScope(NamedTuple):
    """The ids of an environment and of everything above it."""

    org: str
    ws: str
    app: str
    gw: str
    env: str


class Envelope(TypedDict, Generic[T]):
    schema: Literal["customer/v1"]
    request_id: str
    kind: str
    data: T


def scoped(scope: ComparisonScope, path: str, *ids: str | int) -> str:
    """A path under the environment, with `ids` in place of its braces."""
    whole = "/portal/api/v1/customer/v1/organizations/{}/workspaces/{}/applications/{}/gateways/{}/environments/{}"
    return (whole + path).format(*(_segment(str(value)) for value in (*scope, *ids)))


def _segment(value: str) -> str:
    # Escaping leaves these as they are, and they would lead to another operation's path.
    if value in ("", ".", ".."):
        raise ValueError(f"{value!r} is not an id.")
    return quote(value, safe="")


class Transport:
    def __init__(self, http: httpx.Client) -> None:
        self.http = http

    def json(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        file: bytes | BinaryIO | None = None,
        idempotency_key: str | None = None,
    ) -> Envelope[Any]:
        headers = {} if idempotency_key is None else {"Idempotency-Key": idempotency_key}
        request = self.http.build_request(method, path, params=_sent(query), json=body, content=file, headers=headers)
        try:
            envelope: Envelope[Any] = self._send(request).json()
        except ValueError as error:
            raise Unanswered(f"{self.http.base_url} did not answer with JSON. Check the base URL.") from error
        return envelope

    def download(self, method: str, path: str, *, query: Mapping[str, Any] | None = None) -> bytes:
        return self._send(self.http.build_request(method, path, params=_sent(query))).content

    def _send(self, request: httpx.Request) -> httpx.Response:
        """Only a read, or a call that carries its idempotency key, is ever sent again."""
        repeatable = request.method == "GET" or request.headers.get("Idempotency-Key")
        for pause in PAUSES_SECONDS if repeatable else ():
            try:
                return self._send_once(request)
            except (Refusal, Unanswered) as error:
                if isinstance(error, Refusal) and error.status != httpx.codes.SERVICE_UNAVAILABLE:
                    raise
            time.sleep(pause)
        return self._send_once(request)

    def _send_once(self, request: httpx.Request) -> httpx.Response:
        try:
            response = self.http.send(request)
        except httpx.RequestError as error:
            raise Unanswered(f"No answer came from {self.http.base_url} ({type(error).__name__}).") from error
        if response.is_success:
            return response
        if response.headers.get("Content-Type", "").startswith("application/problem+json"):
            raise Refusal(response.json())
        raise Unanswered(f"{self.http.base_url} answered HTTP {response.status_code}, and not as Switchproof does.")


def _sent(query: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name.removesuffix("_"): value for name, value in (query or {}).items() if value is not None}


def paginate(transport: Transport, path: str, query: Mapping[str, Any]) -> Iterator[Any]:
    while True:
        page = transport.json("GET", path, query=query)["data"]
        yield from page["items"]
        if page.get("next_cursor") is None:
            return
        query = {**query, "cursor": page["next_cursor"]}
