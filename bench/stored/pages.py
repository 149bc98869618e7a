"""Finds one page of each kind by following the portal's links."""

import html
import re
import urllib.parse
from collections.abc import Iterator

from calls import CASE_FILTERS, query_name
from fill import Filled


def shape(filled: Filled, path: str) -> tuple[str, int | None]:
    """The same for addresses that differ only in ids and numbers, with the size of sample that it is about."""
    samples = [len(size.cases) for size in filled.sizes if any(id_ in path for id_ in size.ids.values())]
    url = urllib.parse.urlsplit(path.removeprefix(filled.site.home))
    name = re.sub(r"\b[a-z]+_\w{12}\b|(?<=/)\d+\b|(?<=/api/types/).*|(?<=/api/operations/).*", "…", url.path) or "/"
    # An export of cases is long, so one is timed and not one for each filter.
    query = "" if name.endswith("/export") else query_name(dict(urllib.parse.parse_qsl(url.query)))
    return f"{name}{'?' * bool(query)}{query}", max(samples, default=None)


def crawl(filled: Filled) -> Iterator[str]:
    site, seen, form = filled.site, set(), filled.plan_query("small")
    # What a form sends is no link, so the crawl is told of it.
    starts = ["", "/cases/export", *(f"/cases?{urllib.parse.urlencode(query)}" for query in CASE_FILTERS)]
    for size in filled.sizes:
        starts += [size.run, f"{size.comparison}/preflight?{form}", f"{size.run}/review?filter=all&search=nowhere"]
        starts += [f"/releases/{size.ids['rel']}", f"{size.comparison}/shortlists/{size.ids['csl']}"]
    waiting = [site.home + path for path in starts]
    for path in waiting:
        if (kind := shape(filled, path)) not in seen:
            seen.add(kind)
            response, content = site.send("GET", path)
            is_page = "html" in response.headers.get("content-type", "")
            links = re.findall(r'(?:href|hx-get)="([^"]+)', content.decode()) if is_page else []
            links = [urllib.parse.urljoin(path, html.unescape(link).partition("#")[0]) for link in links]
            waiting += [link for link in [*links, response.headers.get("location", "")] if link.startswith(site.home)]
            yield path
