"""Parses the manual's pages into prose and fenced code examples."""

import contextlib
import io
import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("TENON_BIN_DIR", ROOT / "build" / "bin")).resolve()
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


@dataclass
class Example:
    location: str  # page:line
    language: str
    code: str
    expected_output: str | None = None  # from a `text` block that directly follows the example

    @property
    def needs_spark(self):
        return self.language == "python" and bool(re.search(r"tenon\.spark|pyspark", self.code))


def read_page(page):
    return (ROOT / page).read_text(encoding="utf-8")


def read_prose(page):
    return _FENCED.sub("", read_page(page))


def parse_examples(page):
    text, examples, last_end = read_page(page), [], 0
    for block in _FENCED.finditer(text):
        language, code = block[1] or "sh", textwrap.dedent(block[2])
        if language == "text" and examples and text[last_end : block.start()].isspace():
            examples[-1].expected_output = code
        else:
            line = text.count("\n", 0, block.start()) + 1
            examples.append(Example(f"{page}:{line}", language, code))
        last_end = block.end()
    return examples


def run_python(example, namespace):
    """Runs `example` and checks its output. A page's examples share one `namespace`."""
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        exec(compile(example.code, example.location, "exec"), namespace)
    assert stdout.getvalue() == (example.expected_output or ""), example.location
