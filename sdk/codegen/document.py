"""Reads the OpenAPI document into operations whose body, query and answer each have a named schema."""

import re
from dataclasses import dataclass, field
from typing import Any

Schema = dict[str, Any]

SCOPE = "/organizations/{org}/workspaces/{ws}/applications/{app}/gateways/{gw}/environments/{env}"
# The clients write these themselves, under shorter names or with other arguments.
HAND_WRITTEN = {"customer.comparisons.results.get", "customer.releases.create"}


@dataclass
class Operation:
    name: str
    method: str
    # What stands before the scope, and after it with `{}` for each parameter. With no scope, there is only the first.
    root: str
    path: str | None
    # Each path parameter's name, and whether it is a number.
    parameters: list[tuple[str, bool]]
    about: str
    keyed: bool
    upload: bool
    body: str | None
    body_is_union: bool
    query: str | None
    query_required: bool
    # None when the answer is a file.
    data: str | None
    # Set when the answer is a page of these.
    item: str | None


@dataclass
class Resource:
    """One word of the operation ids, such as `runs` in `customer.comparisons.runs.start`."""

    words: list[str]
    operations: list[Operation] = field(default_factory=list)
    children: dict[str, "Resource"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{pascal('_'.join(self.words))}Api"

    def innermost_first(self) -> list["Resource"]:
        return [inner for child in self.children.values() for inner in child.innermost_first()] + [self]


def pascal(text: str) -> str:
    return "".join(word.capitalize() for word in re.split(r"[._]", text))


class Document:
    def __init__(self, openapi: Schema) -> None:
        self.schemas: dict[str, Schema] = openapi["components"]["schemas"]
        for name, schema in self.schemas.items():
            self.schemas[name] = self._flat(schema)
        self.root = Resource([])
        for path, methods in openapi["paths"].items():
            for method, entry in methods.items():
                operation = self._operation(method, path, entry)
                if entry["operationId"] not in HAND_WRITTEN:
                    self._resource(entry["operationId"].split(".")[1:-1]).operations.append(operation)

    def _resource(self, words: list[str]) -> Resource:
        resource = self.root
        for word in words:
            resource = resource.children.setdefault(word, Resource([*resource.words, word]))
        return resource

    def _flat(self, schema: Schema) -> Schema:
        """Merges an `allOf`. The generators would take a part that may be absent, such as costs, for a certain one."""
        if "allOf" not in schema:
            return schema
        flat: Schema = {**schema, "type": "object", "properties": {}, "required": []}
        for part in flat.pop("allOf"):
            for variant in part.get("oneOf", [part]):
                members = self._flat(self._resolve(variant))
                flat["properties"] |= members.get("properties", {})
                flat["required"] += [] if "oneOf" in part else members.get("required", [])
        return flat

    def _resolve(self, schema: Schema) -> Schema:
        return self.schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _named(self, schema: Schema, name: str) -> str:
        if "$ref" in schema:
            return str(schema["$ref"].rpartition("/")[2])
        assert name not in self.schemas, f"the document already has a schema called {name}"
        self.schemas[name] = self._flat(schema)
        return name

    def _operation(self, method: str, path: str, entry: Schema) -> Operation:
        title = pascal(entry["operationId"].removeprefix("customer."))
        root, scope, rest = path.partition(SCOPE)
        parameters = {parameter["name"]: parameter for parameter in entry.get("parameters", [])}
        in_path = [_path_parameter(parameters[name]) for name in re.findall(r"{(\w+)}", rest)]
        query = _query([parameter for parameter in parameters.values() if parameter["in"] == "query"])
        takes = entry.get("requestBody", {}).get("content", {})
        body = takes.get("application/json", {}).get("schema")
        gives = next(response for status, response in entry["responses"].items() if status.startswith("2"))["content"]
        data = gives["application/json"]["schema"]["properties"]["data"] if "application/json" in gives else None
        page = self._resolve(data).get("properties", {}) if data and "cursor" in parameters else {}
        return Operation(
            name=entry["operationId"].rpartition(".")[2],
            method=method.upper(),
            root=root,
            path=re.sub(r"{\w+}", "{}", rest) if scope else None,
            parameters=in_path,
            about=f"{entry['summary']}. {entry.get('description', '')}".strip(),
            keyed="Idempotency-Key" in parameters,
            upload="application/octet-stream" in takes,
            body=self._named(body, f"{title}Body") if body else None,
            body_is_union=bool(body and "oneOf" in self._resolve(body)),
            query=self._named(query, f"{title}Query") if query["properties"] else None,
            query_required=bool(query["required"]),
            data=self._named(data, f"{title}Data") if data else None,
            item=self._named(page["items"]["items"], f"{title}Item") if "items" in page else None,
        )


def _path_parameter(parameter: Schema) -> tuple[str, bool]:
    """An id is named after its type, which says more than `cmp` does."""
    schema = parameter["schema"]
    kind = re.search(r"(\w+)Id$", schema.get("$ref", ""))
    return f"{kind[1].lower()}_id" if kind else parameter["name"], schema.get("type") == "integer"


def _query(parameters: list[Schema]) -> Schema:
    def described(parameter: Schema) -> Schema:
        return dict(parameter["schema"], **{key: parameter[key] for key in parameter.keys() & {"description"}})

    return {
        "type": "object",
        "properties": {parameter["name"]: described(parameter) for parameter in parameters},
        "required": [parameter["name"] for parameter in parameters if parameter.get("required")],
    }
