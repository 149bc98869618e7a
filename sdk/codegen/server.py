"""Runs the built binary on a spare loopback port."""

import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BINARY = os.environ.get("SWITCHPROOF_BINARY") or Path(__file__).parents[2] / "target/debug/switchproof"


@contextmanager
def running(command: str, data_dir: Path, *flags: str) -> Iterator[str]:
    """Gives the server's URL once it has printed it."""
    arguments = [str(BINARY), command, "--listen", "127.0.0.1:0", "--data-dir", str(data_dir), *flags]
    # With no environment, a SWITCHPROOF_DATABASE_URL cannot point it at real data.
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env={}) as server:
        assert server.stderr
        try:
            log = ""
            while not (url := re.search(r"http://127\.0\.0\.1:\d+", log)):
                if not (line := server.stderr.readline()):
                    raise RuntimeError(f"the server did not start:\n{log}")
                log += line
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield url[0]
        finally:
            server.terminate()
            server.wait()


@contextmanager
def running_demo(data_dir: Path, *flags: str) -> Iterator[dict[str, Any]]:
    """Gives what the demo's manifest holds, once it has written it."""
    manifest, deadline = data_dir / "demo.json", time.monotonic() + 120
    with running("demo", data_dir, *flags):
        while not manifest.exists():
            assert time.monotonic() < deadline, "the demo never became ready"
            time.sleep(0.05)
        yield json.loads(manifest.read_text())
