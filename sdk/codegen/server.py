"""Runs the built binary on a spare loopback port."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
