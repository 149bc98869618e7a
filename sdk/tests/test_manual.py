"""Runs the manual's commands and code as written, each page against a demo of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from codegen.server import BINARY, running_demo
from demo_keys import key_with_content

ROOT = Path(__file__).parents[2]
# Each page with what its last lines print when all went well. `curl` exits with 0 on a refusal too.
PAGES = {
    "api": '"sentence": "',
    "cases": "Added 16",
    "cli": "previous release",
    "decisions": "The bundle is consistent",
    "gateway": "covered requests",
    "rollouts": "rolled_back",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / f"docs/{page}.md").read_text("utf-8"), re.M | re.S)


@pytest.fixture
def demo(tmp_path):
    for folder in ("examples", "src"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    with running_demo(tmp_path / "switchproof-demo") as demo:
        yield demo


def run(command, folder, **variables):
    path = f"{Path(BINARY).resolve().parent}:{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env={"PATH": path, **variables}, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_run_in_order(page, demo, tmp_path):
    script = [blocks("getting-started", "sh")[-1], f"SWITCHPROOF_API_KEY={key_with_content(demo)}", *blocks(page, "sh")]
    assert PAGES[page] in run(["bash", "-euo", "pipefail", "-c", "\n".join(script)], tmp_path)


@pytest.mark.parametrize(
    ("language", "program", "declare"),
    [("python", [sys.executable, "-c"], ""), ("ts", ["node", "--input-type=module", "-e"], "const ")],
)
def test_the_sdk_samples_find_a_winner_and_read_a_run(language, program, declare, demo, tmp_path):
    (tmp_path / "node_modules").symlink_to(ROOT / "sdk/.packages/node/node_modules")
    ids = "".join(f'{declare}{name} = "{demo[name]}"\n' for name in ("comparison", "run"))
    settings = {"SWITCHPROOF_BASE_URL": demo["base_url"], "SWITCHPROOF_API_KEY": key_with_content(demo)}
    printed = run([*program, ids + "".join(blocks("sdks", language))], tmp_path, **settings)
    assert "sim-heron-small meets your bar and costs" in printed
    assert "Meets your bar" in printed


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], anchor
