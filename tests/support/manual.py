"""The manual's pages, taken apart."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: Path
    language: str
    code: str


def blocks(*pages):
    return [
        Block(page, language, textwrap.dedent(code))
        for page in pages or PAGES
        for _, language, code in _FENCED.findall(page.read_text(encoding="utf-8"))
    ]


def prose(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]
