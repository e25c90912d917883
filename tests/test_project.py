"""The layout and the docs."""

import ast
import pkgutil
import re
import shlex

import pytest
from helpers import ROOT

from droidcall.audit import check as templates
from droidcall.audit import leaks, report
from droidcall.cli.main import command_parser
from droidcall.generation.acceptance import REASONS
from droidcall.reading.shapes import SHAPES
from droidcall.scoring.verdict import MISTAKES

ORDER = """
core reading validators scoring builders dataset audit models generation extend
droidcall_mobile_actions cli
""".split()
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", ORDER)
def test_a_folder_imports_only_from_those_before_it(layer):
    paths = list((ROOT / "droidcall" / layer).rglob("*.py")) or [
        *ROOT.glob(f"{layer}.py"),
        *ROOT.glob(f"droidcall/{layer}.py"),
    ]
    ours = [
        name
        for path in paths
        for name in imported(path)
        if name.startswith("droidcall") and name != "droidcall"
    ]
    used = {name.removeprefix("droidcall.").partition(".")[0] for name in ours}
    assert used <= set(ORDER[: ORDER.index(layer) + 1])


@pytest.mark.parametrize(
    ("page", "codes"),
    [
        ("audit", [*report.FINDINGS, *templates.CODES]),
        ("evaluation", MISTAKES),
        ("generation", REASONS),
    ],
)
def test_every_code_is_in_the_docs(page, codes):
    assert leaks.OVERLAPS.keys() < report.FINDINGS.keys()
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    assert [code for code in codes if f"| `{code}` |" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_commands_parse_and_their_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    commands = re.findall(r"^droidcall (.*)", text.replace("\\\n", ""), re.MULTILINE)
    for line in commands + re.findall(r"\| `droidcall (.*?)` \|", text):
        name, *words = shlex.split(line, comments=True)
        command_parser(name).parse_args(words)  # a wrong word ends in SystemExit
    for link, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ], link


def test_the_docs_list_the_table_of_shapes():
    lines = "".join(f"| {name} | {shape.about} |\n" for name, shape in SHAPES.items())
    assert lines in (ROOT / "docs/shapes.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("script", sorted(ROOT.glob("benchmarks/*.py")), ids=lambda path: path.name)
def test_a_benchmark_imports_only_names_that_exist(script):
    for name in imported(script):
        if name.startswith("droidcall"):
            pkgutil.resolve_name(name)
