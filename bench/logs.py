"""Times the portal's upload of a large log, and reads the server's peak memory. Usage: logs.py BINARY [MEGABYTES…]"""

import contextlib
import json
import re
import sys
import tempfile
import time
import urllib.request
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from harness import Switchproof, resident_mib

MEGABYTE = 1024 * 1024
BOUNDARY = "only-for-this-benchmark"
GZIP_WINDOW = 31


def entries(megabytes: int) -> Iterator[bytes]:
    """Each entry is about 2 KB and asks something else, and every fiftieth call failed."""
    message = {"role": "assistant", "content": "Your parcel is on its way. " * 20}
    usage = {"prompt_tokens": 300, "completion_tokens": 140}
    messages = [{"role": "system", "content": "Answer from the policy. " * 50}, {"role": "user", "content": "Order @"}]
    reply = {"model": "big-1", "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
    pair = {"request": {"model": "big-1", "messages": messages}, "response": reply}
    served, failed = (json.dumps({"status": status, **pair}) + "\n" for status in (200, 500))
    for start in range(0, megabytes * MEGABYTE // len(served), 50):
        yield "".join([failed, *(served.replace("@", str(start + offset)) for offset in range(1, 50))]).encode()


def gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=GZIP_WINDOW)
    yield from filter(None, map(packer.compress, chunks))
    yield packer.flush()


def measure(binary: str, megabytes: int, packed: bool) -> str:
    with contextlib.ExitStack() as stack:
        server = Switchproof(stack, binary, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="log.jsonl"\r\n\r\n'
        file = gzipped(entries(megabytes)) if packed else entries(megabytes)
        body = chain([head.encode()], file, [f"\r\n--{BOUNDARY}--\r\n".encode()])
        headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
        started = time.monotonic()
        preview = server.browser.open(urllib.request.Request(f"{server.home}/cases/import", body, headers)).read()
        seconds, peak = time.monotonic() - started, resident_mib(server.process.pid, "VmHWM")
    count = re.findall(r"Read ([\d,]+) entries", preview.decode())[0]
    return f"| {megabytes:,} MB{', gzipped' if packed else ''} | {count} | {seconds:.1f} s | {peak:.0f} MiB |"


def main() -> None:
    binary, *sizes = sys.argv[1:]
    print("| Log | Entries | From upload to preview | Peak memory |\n|---|--:|--:|--:|")
    for megabytes in map(int, sizes or ["128", "1024"]):
        for packed in (False, True):
            print(measure(binary, megabytes, packed), flush=True)


if __name__ == "__main__":
    main()
