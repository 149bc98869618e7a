"""The parts that run beside peers. `bench/run` starts this, in a network namespace."""

import importlib.metadata
import json
import os
import platform
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import checks
import comparisons
import rollout
import servers
import shortlist
from harness import PEERS
from tools import Bench

import gateway

PARTS = {
    "compare": comparisons.instant,
    "paced": comparisons.paced,
    "checks": checks.run,
    "shortlist": shortlist.run,
    "page": servers.page,
    "gateway": gateway.run,
    "rollout": rollout.run,
    "start": servers.start,
}


def version(*command: str) -> str:
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    return str(re.findall(r"\d+(?:\.\d+){2,}", output)[-1])


def print_setting(binary: str) -> None:
    promptfoo = json.loads((PEERS / "node_modules/promptfoo/package.json").read_text())["version"]
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = subprocess.check_output(["findmnt", "--noheadings", "--output=FSTYPE", f"--target={PEERS}"], text=True)
    print(
        f"Measured on {time.strftime('%F')}: {processor[0]}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, "
        f"{disk.strip()}, Linux {platform.release()}, load average {os.getloadavg()[0]:.1f} at the start.\n"
        f"Switchproof {version(binary, '--version')}, promptfoo {promptfoo} on Node.js {version('node', '--version')}, "
        f"TensorZero {importlib.metadata.version('tensorzero')}, nginx {version('nginx', '-v')}, "
        f"wrk {version('wrk', '--version')}, Chromium {version('chromium', '--product-version')}.\n",
        flush=True,
    )


def main() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The peers may only run in a network namespace that has only loopback. Use bench/run.")
    binary, *parts = sys.argv[1:]
    print_setting(binary)
    # Not in /tmp, which is often in memory: a durable commit would cost nothing there.
    with tempfile.TemporaryDirectory(dir=PEERS) as scratch:
        bench = Bench(binary, Path(scratch))
        for part in parts:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
