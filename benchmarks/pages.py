"""Puts measured tables into the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def write_section(page, name, text):
    """Replace what lies between the comment with a name and the next comment."""
    before, mark, after = page.read_text("utf-8").partition(f"<!-- {name} -->\n")
    assert mark, f"{page} has no place for {name}"
    rest = re.search(r"<!--.*|$", after, re.DOTALL)[0].strip("\n")
    page.write_text(f"{before}{mark}\n{text.strip()}\n\n{rest}".strip() + "\n", "utf-8")
