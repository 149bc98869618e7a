"""Writes both clients' methods, and leaves each language's schemas in a scratch folder for its type generator."""

import json
import sys
from pathlib import Path

import httpx

from . import python, typescript
from .document import Document
from .server import running

sdk, scratch = Path(__file__).parents[1], Path(sys.argv[1])
with running("serve", scratch / "data") as url:
    openapi = httpx.get(f"{url}/openapi.json", trust_env=False).raise_for_status().json()
document = Document(openapi)

(sdk / "ts/src/generated/api.ts").write_text(typescript.source(document), encoding="utf-8")
(sdk / "python/src/switchproof/generated/api.py").write_text(python.source(document), encoding="utf-8")
for language, schemas in [("typescript", document.schemas), ("python", python.schemas(document))]:
    types = openapi | {"paths": {}, "components": {"schemas": dict(sorted(schemas.items()))}}
    (scratch / f"{language}.json").write_text(json.dumps(types))
