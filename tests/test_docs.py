"""Every example in the manual runs: a page's blocks in order, in an empty folder.

A `python` block is executed. In an `sh` block, the lines that call `fdt` or `fdt.datasets` are.
An `sql` block goes to `fdt sql` for the set that the page loaded last. A `console` block shows
commands after `$ ` with their output, in which `...` stands for anything. One shown without output
needs a server or Docker, and is passed over.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from fdt.cli.main import main
from fdt.datasets.__main__ import main as generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Reader:
    def __init__(self):
        self.namespace = {}
        self.set = None

    def python(self, block):
        exec(block, self.namespace)

    def sh(self, block):
        for line in block.replace("\\\n", " ").splitlines():
            self.command(line)

    def console(self, block):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            line, _, shown = step.partition("\n")
            printed = self.command(line) if shown else ""
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            # Training rounds differently on other processors, so only the words must match.
            wanted, got = (re.sub(r"\d+(\.\d+)?", "0", text) for text in (shown, printed))
            assert doctest.OutputChecker().check_output(wanted, got, flags), printed

    def sql(self, block):
        for statement in filter(str.strip, block.split(";\n")):
            self.fdt(["sql", self.set, "--", statement])

    def command(self, line):
        if not line.startswith(("fdt ", "python -m fdt.datasets ")):
            return ""
        words = shlex.split(line, comments=True)
        if words[0] == "python":
            generate.main(words[3:], standalone_mode=False)
            return ""
        return self.fdt(words[1:])

    def fdt(self, arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"fdt {shlex.join(arguments)}\n{result.output}"
        if arguments[0] == "load":
            self.set = arguments[1]
        return result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FDT_DB", raising=False)
    reader, text = Reader(), page.read_text()
    for language, block in BLOCK.findall(text):
        if language in ("python", "sh", "console", "sql"):
            getattr(reader, language)(block)
    for link in re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / link).exists(), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
