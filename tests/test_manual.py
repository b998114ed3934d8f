"""The examples and links of the README and of docs/, page by page in an empty directory."""

import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

from drop7.cli import app, commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)

# These take minutes, wait for a person or need a cluster. Their own tests run small cases of them.
ONLY_PARSED = re.compile(
    r"drop7 (play|train|reproduce all|experiment \S+$)|--scheduler|weights=mine"
)
FEW_GAMES = ("--games", 2, "--cap", 10)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def remove_timings(text):
    return [line.split() for line in text.splitlines() if not line.startswith("Time a move")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in list_anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    Path("examples").symlink_to(ROOT / "examples")
    Path("game.json").write_text(
        next(block[2] for block in BLOCK.findall((ROOT / "docs/files.md").read_text()) if block[1])
    )
    if "drop7 report" in page.read_text():  # something to report
        for policy in ("centre", "random"):
            cli("run", policy, *FEW_GAMES)

    for language, name, text in BLOCK.findall(page.read_text()):
        if name:
            Path(name).write_text(text)
        elif language == "python" and "Cluster(" not in text:
            exec(text, {})
        elif language == "console":
            line, expected_output = text.split("\n", 1)
            actual_output = remove_timings(cli(*shlex.split(line)[2:]).out)
            assert [
                row for row in remove_timings(expected_output) if row not in [["…"], *actual_output]
            ] == []
        elif language == "sh":
            for line in re.findall(r"^drop7 .*", text, re.MULTILINE):
                run_command(cli, shlex.split(line.partition(" > ")[0], comments=True))


def run_command(cli, words):
    _, *arguments = words
    if ONLY_PARSED.search(" ".join(words)):
        group = app._build_command_group(commands, arguments)
        group.callback()(app._handle_global_options)
        command = typer.main.get_command(group)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("drop7", arguments)
    else:
        outcome = cli(*arguments, *FEW_GAMES * (arguments[0] in ("run", "compare")))
        assert outcome.status == 0, outcome.err
