"""What the README and the docs show must work.

A page's `sh` and `python` blocks run in order, in a folder that starts with `examples/` and the
orchard's `logs.csv`. Its `yaml` blocks must be valid parts of a network.yaml. A command that needs
a broker or a board is only parsed, and so is a block below the line `<!-- not run -->`.
"""

import re
import shlex
import shutil
from itertools import groupby
from pathlib import Path
from textwrap import dedent

import pytest
import typer
from typer.testing import CliRunner

from sensorplan.cli import app
from sensorplan.network import models
from sensorplan.network.document import read_document
from sensorplan.network.fields import Section
from sensorplan.network.validation import validate
from sensorplan.problems import Problems

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"(<!-- not run -->\n+)?^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
OFFLINE = {"demo", "init", "compare", "plan", "show", "simulate", "regret", "schema"}
COMMANDS = typer.main.get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands_in(block):
    """Yield the words of each simple command in a block of shell."""
    for line in block.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for is_operator, words in groupby(lexer, lambda word: not word.strip("|&;()<>")):
            if not is_operator:
                yield list(words)


def arguments_to_sensorplan(words):
    for at, word in enumerate(words):
        first = all("=" in before for before in words[:at])
        if (word == "sensorplan" and first) or word.endswith("bin/sensorplan"):
            return words[at + 1 :]
    return []


def check_command(words, runs):
    if words[:2] == ["python", "-m"] and words[2].startswith("benchmarks."):
        assert (ROOT / f"{words[2].replace('.', '/')}.py").exists()
    if words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
    arguments = arguments_to_sensorplan(words)
    if not arguments or arguments[0].startswith("-") or "--help" in arguments:
        return
    name, *rest = arguments
    COMMANDS[name].make_context(name, rest.copy())
    if runs and name in OFFLINE:
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"


def check_yaml(block):
    path, problems = Path("shown.yaml"), Problems()
    path.write_text(block, encoding="utf-8")
    validate(models.NetworkFile, read_document(path, problems), problems)


@each_page
def test_what_a_page_shows_works(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples/orchard/logs.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for marked, language, text in FENCE.findall(page.read_text(encoding="utf-8")):
        block, runs = dedent(text), not marked and page.parent.name != "benchmarks"
        if language == "sh":
            for words in commands_in(block):
                check_command(words, runs)
        elif language == "python":
            code = compile(block, page.name, "exec")
            if runs:
                exec(code, names)
        elif language == "yaml" and not marked:
            check_yaml(block)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub("`.*?`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize(
    "section",
    [
        kind
        for kind in vars(models).values()
        if isinstance(kind, type) and Section in kind.__mro__[1:]
    ],
)
def test_every_key_of_a_network_is_in_the_reference(section):
    homes = {models.HistorySection: "history-files.md", models.DeviceEntry: "devices.md"}
    page = prose(ROOT / "docs" / homes.get(section, "network.md"))
    keys = {field.alias or name for name, field in section.model_fields.items()}
    assert keys - set(re.findall(r"`(\w+)`", page)) == set()


def test_a_command_that_the_docs_get_wrong_is_caught():
    block = "A=1 sensorplan plan network.yaml \\\n  --outptu p.json | head  # it's wrong"
    wrong, other = commands_in(block)
    assert other == ["head"]
    with pytest.raises(Exception, match="No such option"):
        check_command(wrong, runs=False)
