"""Sends the portal's forms that grow with a sample, each filled in as its page offers it."""

import functools
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser

from fill import DECISION, Filled, Size, case_file

URLENCODED = "application/x-www-form-urlencoded"


@dataclass
class Post:
    path: str
    body: bytes
    content_type: str = URLENCODED
    status: int = 303
    # Puts things back, outside the timing.
    tidy: Callable[[], object] | None = None

    def send(self, filled: Filled) -> str:
        """Gives the address that it leads to."""
        response, _ = filled.site.send("POST", self.path, self.body, content_type=self.content_type)
        if response.status != self.status:
            raise RuntimeError(f"{self.path} answered {response.status}, so it did other work than was meant.")
        return response.headers.get("location", self.path)


@dataclass
class Form:
    action: str
    fields: dict[str, list[str]] = field(default_factory=dict)


class Forms(HTMLParser):
    """A page's forms, with what a browser would send of their inputs and menus if nothing were changed."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path, self.menu = path, ""
        self.forms: list[Form] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        has = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.forms.append(Form(has.get("action", self.path)))
        elif tag == "select":
            self.menu = has["name"]
        elif tag == "option" and ("selected" in has or self.menu not in self.forms[-1].fields):
            self.forms[-1].fields[self.menu] = [has.get("value", "")]
        elif tag == "input" and "name" in has and (has.get("type") not in ("radio", "checkbox") or "checked" in has):
            self.forms[-1].fields.setdefault(has["name"], []).append(has.get("value", ""))


def filled_in(filled: Filled, page: str, ending: str, /, **typed: object) -> Post:
    """The page's last form whose action has this ending."""
    path = filled.site.home + page.removeprefix(filled.site.home)
    parser = Forms(path)
    parser.feed(filled.site.send("GET", path)[1].decode())
    form = [form for form in parser.forms if urllib.parse.urlsplit(form.action).path.endswith(ending)][-1]
    return Post(form.action, urllib.parse.urlencode(form.fields | typed, doseq=True).encode())


def of_the_job(filled: Filled, size: Size) -> dict[str, Callable[[], Post]]:
    form, seeds, count = functools.partial(filled_in, filled), filled.fresh, len(size.cases)
    release, ticked = f"/releases/{size.ids['rel']}", [case["case_id"] for case in size.cases]

    def create(page: str, **typed: object) -> Post:
        return form(page, "/new", name="Another", action="save", **typed)

    def start() -> Post:
        post = form(f"{size.comparison}/preflight?{filled.plan_query('slow')}", "/runs")
        return replace(post, tidy=lambda: filled.cancel_newest(size.comparison))

    def cancel() -> Post:
        run = filled.start(size.comparison, "slow")
        return replace(form(run, "/cancel"), tidy=lambda: filled.wait_for(run))

    def adopt() -> Post:
        filled.site.api(f"{size.run}/decisions", DECISION)
        return form(f"{size.run}/decision", "/adopt")

    def roll_back() -> Post:
        filled.site.api("/releases/deploy", filled.head_change(size.ids["rel"]))
        return form(release, "/rollback")

    def review() -> Post:
        return form(f"{size.run}/review?filter=all", "/review", outcome="pass", note="Geprüft.")

    return {
        "new comparison, drawn": lambda: create("/comparisons/new", way="draw", size=count, seed=next(seeds)),
        "new comparison, ticked": lambda: create("/comparisons/new", way="ticked", case=ticked),
        "new dataset": lambda: create("/datasets/new", size=count, seed=next(seeds)),
        "search among ticked cases": lambda: replace(
            form("/comparisons/new", "/new", search="refund", case=ticked), status=200
        ),
        "tag cases": lambda: form("/cases", "/cases", action="add_tags", tags=f"t{next(seeds) % 9}", case=ticked),
        "plan": lambda: form(f"{size.comparison}/builder?{filled.plan_query('small')}", "/builder", action="plan"),
        "start": start,
        "cancel": cancel,
        "review": review,
        "decide": lambda: form(f"{size.run}/decision", "/decision", action="change_route"),
        "adopt": adopt,
        "deploy": lambda: replace(form(release, "/deploy"), tidy=filled.roll_back),
        "roll back": roll_back,
    }


def adding_cases(filled: Filled, size: Size) -> dict[str, Callable[[], Post]]:
    def upload() -> Post:
        first = next(filled.fresh) * len(size.cases)
        head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="more.csv"\r\n\r\n'
        body = head + case_file(range(first, first + len(size.cases))) + b"\r\n--edge--\r\n"
        return Post(f"{filled.site.home}/cases/import", body, "multipart/form-data; boundary=edge")

    def confirm() -> Post:
        preview = upload().send(filled)
        return filled_in(filled, preview, preview)

    return {"upload": upload, "import": confirm}
