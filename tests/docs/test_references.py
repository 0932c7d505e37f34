"""What the manual names exists: pages, anchors, files, commands, flags, settings and methods."""

import argparse
import json
import re
import shlex

import pytest

import robomem
from robomem import Settings
from robomem.app.settings import variable_for
from robomem.cli.main import build_parser
from scripts import make_reference
from tests.support.manual import PAGES, ROOT, blocks, code_spans, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
PARSER = build_parser()


def anchors(page):
    titles = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page))
    parts = (target.partition("#") for target in targets)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def shell_lines(page):
    code = "".join(block.code for block in blocks(page) if block.language == "sh")
    return code.replace("\\\n", " ").splitlines()


def subcommands(parser):
    kinds = (a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    return next(kinds, {})


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {readme, *(target for target, _ in links(readme))} == set()


@each_page
def test_command_lines_parse(page):
    for line in shell_lines(page):
        if found := re.search(
            r"(?:^(?:\w+=(?:\"[^\"]*\"|\S+) )*|bin/|exec \w+ )robomem (.*)", line
        ):
            words = shlex.split(re.split(r" [|>&]", found[1])[0], comments=True)
            if "--help" not in words:
                assert PARSER.parse_args(words).run, line


@each_page
def test_commands_and_flags_in_the_text_exist(page):
    for span in code_spans(page):
        first, *words = span.split()
        if not first.endswith("robomem") or words[:1] in ([], ["COMMAND"]):
            continue
        parser = PARSER
        while words and subcommands(parser) and not words[0].startswith("-"):
            assert words[0] in subcommands(parser), span
            parser = subcommands(parser)[words.pop(0)]
        flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))
        assert set(flags) <= parser._option_string_actions.keys(), span


@pytest.fixture(scope="module")
def sources():
    patterns = ("src/**/*.py", "tests/support/*.py", "benchmarks/**/*.py", "scripts/*.*", "*.yml")
    files = [path for pattern in (*patterns, "Makefile", "*.mk") for path in ROOT.glob(pattern)]
    return "\n".join(path.read_text(encoding="utf-8") for path in files)


@each_page
def test_targets_scripts_and_variables_exist(page, sources):
    code = "\n".join([*code_spans(page), *shell_lines(page)])
    targets = re.findall(r"(?:^|&& )make ([a-z][\w-]*)", code, re.MULTILINE)
    files = re.findall(r"\b(?:benchmarks|scripts|tests|launch)/[\w/.-]+\.\w+", code)
    variables = set(re.findall(r"\bROBOMEM_[A-Z0-9_]+", code))
    variables -= set(map(variable_for, Settings.__struct_fields__))
    missing = [t for t in targets if not re.search(rf"^{t}:", sources, re.MULTILINE)]
    missing += [file for file in files if not (ROOT / file).exists()]
    missing += [variable for variable in variables if variable not in sources]
    assert missing == []


@pytest.mark.parametrize("name", make_reference.WITHOUT_ROS)
def test_the_generated_pages_are_current(name):
    page = (make_reference.FOLDER / name).read_text(encoding="utf-8")
    assert page == make_reference.WITHOUT_ROS[name](), "run `make reference`"


def test_the_python_page_has_every_exported_name():
    spans = code_spans(ROOT / "docs/python.md")
    assert [name for name in robomem.__all__ if name not in spans] == []
    assert all(getattr(robomem, name).__name__ == name for name in robomem.__all__)


def test_the_mcp_configuration_parses():
    page = ROOT / "docs/mcp.md"
    (configuration,) = (json.loads(b.code) for b in blocks(page) if b.language == "json")
    assert PARSER.parse_args(configuration["mcpServers"]["robomem"]["args"]).read_only


def test_the_packages_have_one_version():
    assert f'\nversion = "{robomem.__version__}"' in (ROOT / "pyproject.toml").read_text()
    for manifest in ROOT.glob("ros2_ws/src/*/package.xml"):
        assert f"<version>{robomem.__version__}</version>" in manifest.read_text()
