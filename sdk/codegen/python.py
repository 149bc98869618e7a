"""Writes the Python client's methods."""

import keyword

from .document import Document, Operation, Resource, Schema

HEAD = """# Written by sdk/generate. Do not edit.

from collections.abc import Iterator
from typing import BinaryIO, Unpack

from ..transport import ComparisonScope, Envelope, Transport, paginate, scoped
from . import types
"""


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def schemas(document: Document) -> dict[str, Schema]:
    """A query's members are keyword arguments, so `from` becomes `from_`."""
    renamed = dict(document.schemas)
    for resource in document.root.innermost_first():
        for name in (operation.query for operation in resource.operations if operation.query):
            query = document.schemas[name]
            members = {identifier(member): schema for member, schema in query["properties"].items()}
            renamed[name] = query | {"properties": members, "required": list(map(identifier, query["required"]))}
    return renamed


def methods(operation: Operation) -> str:
    positional = {"scope": "ComparisonScope"} if operation.path is not None else {}
    positional |= {name: "int" if numeric else "str" for name, numeric in operation.parameters}
    path = f'"{operation.root}"'
    if operation.path is not None:
        path = f"scoped({', '.join(['scope', repr(operation.path), *(name for name, _ in operation.parameters)])})"
    passed, keywords = [f'"{operation.method}"', path], []
    if operation.keyed:
        keywords += ["*", "idempotency_key: str"]
        passed.append("idempotency_key=idempotency_key")
    if operation.upload:
        positional["file"] = "bytes | BinaryIO"
        passed.append("file=file")
    if operation.body:
        passed.append("body=body")
        if operation.query or operation.body_is_union:
            positional["body"] = f"types.{operation.body}"
        else:
            keywords.append(f"**body: Unpack[types.{operation.body}]")
    if operation.query:
        keywords.append(f"**query: Unpack[types.{operation.query}]")
        passed.append("query=query")

    signature = ", ".join(["self", *(f"{name}: {kind}" for name, kind in positional.items()), "/", *keywords])
    answer, call = (f"Envelope[types.{operation.data}]", "json") if operation.data else ("bytes", "download")
    text = f'''
    def {identifier(operation.name)}({signature}) -> {answer}:
        """{operation.about}"""
        return self._transport.{call}({", ".join(passed)})
'''
    if operation.item:
        text += f'''
    def {operation.name}_all({signature}) -> Iterator[types.{operation.item}]:
        """Every item that `{operation.name}` gives, fetched a page at a time."""
        return paginate(self._transport, {path}, query)
'''
    return text


def resource_class(resource: Resource) -> str:
    children = "".join(f"        self.{word} = {child.name}(transport)\n" for word, child in resource.children.items())
    return f"""

class {resource.name}:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
{children}{"".join(map(methods, resource.operations))}"""


def source(document: Document) -> str:
    return HEAD + "".join(map(resource_class, document.root.innermost_first()))
