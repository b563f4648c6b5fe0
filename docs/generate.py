"""Writes the reference pages from the options classes and the commands. `make docs` runs it."""

from pathlib import Path
from typing import Any

import click

from evoyard.catalogue import listing, options_of
from evoyard.cli import main
from evoyard.config.schema import Budget, EvaluationOptions, LearnerOptions
from evoyard.registry import BUILT_IN, installed
from evoyard.studies.plan import StudyOptions

NOTICE = "`make docs` writes this page from the code.\n"
# Options that all components of a kind inherit are listed once.
SHARED = {
    "Every controller": ("mlp", ["scaling", "scaling_follows"]),
    "Every search": ("pso", ["bounds", "initial_range", "penalty"]),
}


def options_table(options: list[dict[str, Any]]) -> str:
    """Return options as a table."""
    rows = [
        f"| `{o['name']}` | {default} | {o['description']} | {o['allowed']} |"
        for o in options
        for default in [o["default"] and f"`{o['default']}`"]
    ]
    return "\n".join(
        ["| Option | Default | Meaning | Allowed |", "| --- | --- | --- | --- |", *rows, ""]
    )


def components() -> str:
    """Return components.md."""
    groups = {
        kind: [e for e in entries if e["source"] == BUILT_IN]
        for kind, entries in listing(installed()).items()
    }
    named = {
        entry["name"]: entry for kind in ("controllers", "optimizers") for entry in groups[kind]
    }
    parts = [
        "# Components\n",
        f"{NOTICE}`evoyard plugins NAME` shows the same, and a preset's settings.\n",
    ]
    shared = {name for _, names in SHARED.values() for name in names}
    for kind, entries in groups.items():
        parts.append(f"## {kind.capitalize()}\n")
        if kind == "presets":
            rows = [f"| `{entry['name']}` | {entry['summary']} |" for entry in entries]
            parts.append("\n".join(["| Preset | Holds |", "| --- | --- |", *rows, ""]))
            continue
        for title, (example, names) in SHARED.items():
            if example in [entry["name"] for entry in entries]:
                parts += [
                    f"{title} has these options too.\n",
                    options_table([o for o in named[example]["options"] if o["name"] in names]),
                ]
        for entry in entries:
            own = [o for o in entry["options"] if kind == "tasks" or o["name"] not in shared]
            parts += [
                f"### `{entry['name']}`\n",
                f"{entry['text']}\n",
                *[options_table(own)] * bool(own),
            ]
    return "\n".join(parts)


def reference() -> str:
    """Return reference.md."""
    parts = ["# Commands and tables\n", NOTICE, "## Commands\n"]
    for name, command in main.commands.items():
        context = click.Context(command, info_name=f"evoyard {name}", terminal_width=96)
        parts.append(f"```text\n{command.get_help(context)}\n```\n")
    for name, options in {
        "evaluation": EvaluationOptions,
        "budget": Budget,
        "learner": LearnerOptions,
        "study": StudyOptions,
    }.items():
        parts += [f"## `[{name}]`\n", f"{options.__doc__}\n", options_table(options_of(options))]
    return "\n".join(parts)


PAGES = {"components.md": components, "reference.md": reference}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), "utf-8")
