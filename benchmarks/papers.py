"""Writes a paper's page of the manual from a finished `evoyard reproduce`.

Usage: python benchmarks/papers.py FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

from pages import DOCS, write_section

from evoyard.registry import installed
from evoyard.studies.tables import markdown_table
from evoyard.studies.verdicts import choices_table, claims_table

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    found = json.loads((folder / "claims.json").read_text("utf-8"))
    name = found["paper"]
    page, paper = DOCS / f"{name}.md", installed().find("paper", name)()
    write_section(page, "choices", markdown_table(choices_table(paper)))
    write_section(page, "claims", markdown_table(claims_table(found["claims"], found["seeds"])))
    shutil.copy(folder / "report-figures/claims-across-readings.png", DOCS / f"figures/{name}.png")
