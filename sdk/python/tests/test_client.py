import json

import httpx
import pytest
from switchproof import Client, ComparisonScope, Refusal, Unanswered

SCOPE = ComparisonScope(org="o", ws="w", app="a", gw="g", env="e")
ENVIRONMENT = "/portal/api/v1/customer/v1/organizations/o/workspaces/w/applications/a/gateways/g/environments/e"
LOST = httpx.ReadError("lost")


def scripted(*answers):
    """A client that gets these answers in turn, and the requests that it sent."""
    sent = []

    def answer(request):
        sent.append(request)
        match answers[len(sent) - 1]:
            case Exception() as error:
                raise error
            case httpx.Response() as response:
                return response
            case data:
                return httpx.Response(200, json={"data": data})

    return Client("http://switchproof.test/", "key", transport=httpx.MockTransport(answer)), sent


def problem(code, status):
    body = {"type": code, "status": status, "detail": "No.", "request_id": "req_1"}
    return httpx.Response(status, json=body, headers={"Content-Type": "application/problem+json"})


def test_a_cohort_becomes_query_parameters():
    client, sent = scripted({"cost_state": "unavailable"})
    cohort = {"from": "2026-01-01T00:00:00+01:00", "to": "t", "release_id": None, "read_context": {"signature": "s"}}
    assert client.comparisons.results(SCOPE, "c", "r", cohort=cohort)["data"].get("cost") is None
    assert sent[0].url.path == f"{ENVIRONMENT}/comparisons/c/runs/r/results"
    assert sent[0].headers["Authorization"] == "Bearer key"
    expected = {"cohort_from": cohort["from"], "cohort_to": "t", "cohort_read_context": '{"signature": "s"}'}
    assert dict(sent[0].url.params) == expected


def test_a_keyword_is_spelled_with_an_underscore():
    client, sent = scripted({})
    client.insights.get(SCOPE, from_="f")
    assert dict(sent[0].url.params) == {"from": "f"}


def test_an_id_stays_in_its_segment():
    client, sent = scripted({})
    client.comparisons.get(SCOPE, "../releases?")
    assert sent[0].url.raw_path.endswith(b"/comparisons/..%2Freleases%3F")
    with pytest.raises(ValueError):
        client.comparisons.get(SCOPE, "..")


def test_a_refusal_is_typed_and_not_sent_again():
    client, sent = scripted(problem("comparison_not_found", 404))
    with pytest.raises(Refusal) as refusal:
        client.comparisons.run(SCOPE, "c", "r")
    assert (refusal.value.code, refusal.value.status, len(sent)) == ("comparison_not_found", 404, 1)


def test_a_start_is_sent_again_only_with_its_key_and_body():
    client, sent = scripted(LOST, problem("storage_unavailable", 503), {"run_id": "r"})
    assert client.comparisons.runs.start(SCOPE, "c", idempotency_key="k", approved_epoch=3)["data"]["run_id"] == "r"
    resent = [(request.headers["Idempotency-Key"], json.loads(request.content)) for request in sent]
    assert resent == [("k", {"approved_epoch": 3})] * 3


@pytest.mark.parametrize("failure", [LOST, httpx.Response(502), httpx.Response(307, headers={"Location": "/x"})])
def test_a_write_with_no_key_is_sent_once(failure):
    client, sent = scripted(failure, failure)
    with pytest.raises(Unanswered):
        client.connections.test(SCOPE, "conn", model="m")
    with pytest.raises(Unanswered):
        client.releases.create(*SCOPE, draft_revision=2)
    assert [json.loads(request.content) for request in sent] == [{"model": "m"}, {"draft_revision": 2}]


def test_a_release_takes_its_scope_whole_or_as_five_ids():
    client, sent = scripted({}, {}, {})
    client.releases.create(SCOPE, draft_revision=2)
    client.releases.create("o", "w", "a", "g", "e", draft_revision=2)
    client.releases.create(**SCOPE._asdict(), draft_revision=2)
    seen = [(request.url.path, json.loads(request.content)) for request in sent]
    assert seen == [(f"{ENVIRONMENT}/releases", {"draft_revision": 2})] * 3


@pytest.mark.parametrize("mistake", [{"candidates": "small"}, {"ceiling_usd": "five"}, {"ceiling_usd": float("inf")}])
def test_a_mistaken_comparison_sends_nothing(mistake):
    client, sent = scripted()
    with pytest.raises((TypeError, ValueError), match="^Give "):
        client.compare(SCOPE, __file__, **{"candidates": ["small"], "ceiling_usd": 1, **mistake})
    assert sent == []


def test_paging_follows_the_cursor_and_keeps_the_filter():
    client, sent = scripted({"items": [1, 2], "next_cursor": 2}, {"items": [3], "next_cursor": None})
    assert list(client.test_cases.list_all(SCOPE, critical=True)) == [1, 2, 3]
    assert dict(sent[1].url.params) == {"critical": "true", "cursor": "2"}


def test_waiting_ends_with_the_run_or_at_its_timeout():
    queued = {"state": "queued", "terminal_state": None}
    client, _ = scripted(queued, queued, {"state": "partial", "terminal_state": "partial"})
    with pytest.raises(TimeoutError):
        client.comparisons.wait(SCOPE, "c", "r", timeout_seconds=0)
    assert client.comparisons.wait(SCOPE, "c", "r")["data"]["state"] == "partial"
