"""Writes the TypeScript client's methods."""

from .document import Document, Operation, Resource, pascal

HEAD = """// Written by sdk/generate. Do not edit.

import { type ComparisonScope, type Envelope, type Transport, paginate, scoped } from "../transport.js";
import type * as types from "./types.js";
"""


def camel(name: str) -> str:
    return name[0] + pascal(name)[1:]


def methods(operation: Operation) -> str:
    arguments = {"scope": "ComparisonScope"} if operation.path is not None else {}
    arguments |= {camel(name): "number" if numeric else "string" for name, numeric in operation.parameters}
    members = [f'method: "{operation.method}"']
    if operation.path is None:
        members.append(f'path: "{operation.root}"')
    else:
        path = operation.path.format(*("${" + camel(name) + "}" for name, _ in operation.parameters))
        members.append(f"path: scoped(scope)`{path}`")
    if operation.upload:
        arguments["file"] = "Blob"
    if operation.body:
        arguments["body"] = f"types.{operation.body}"
    if operation.query:
        arguments["query"] = f"types.{operation.query}" + ("" if operation.query_required else " = {}")
    inputs = {"file": operation.upload, "body": operation.body, "query": operation.query}
    members += [name for name, taken in inputs.items() if taken]
    if operation.keyed:
        arguments["{ idempotencyKey }"] = "{ idempotencyKey: string }"
        members.append("idempotencyKey")

    name, signature = camel(operation.name), ", ".join(f"{name}: {kind}" for name, kind in arguments.items())
    answer, call = (f"Envelope<types.{operation.data}>", "json") if operation.data else ("Blob", "download")
    text = f"""
  /** {operation.about} */
  {name}({signature}): Promise<{answer}> {{
    return this.transport.{call}({{ {", ".join(members)} }});
  }}
"""
    if operation.item:
        passed = ", ".join("{ ...query, cursor }" if name == "query" else name for name in arguments)
        text += f"""
  /** Every item that `{name}` gives, fetched a page at a time. */
  {name}All({signature}): AsyncGenerator<types.{operation.item}> {{
    return paginate((cursor) => this.{name}({passed}), query.cursor);
  }}
"""
    return text


def resource_class(resource: Resource) -> str:
    children = {camel(word): child.name for word, child in resource.children.items()}
    fields = "".join(f"  readonly {word}: {name};\n" for word, name in children.items())
    built = "".join(f"\n    this.{word} = new {name}(transport);" for word, name in children.items())
    return f"""
export class {resource.name} {{
{fields}  constructor(protected readonly transport: Transport) {{{built and built + chr(10) + "  "}}}
{"".join(map(methods, resource.operations))}}}
"""


def source(document: Document) -> str:
    return HEAD + "".join(map(resource_class, document.root.innermost_first()))
