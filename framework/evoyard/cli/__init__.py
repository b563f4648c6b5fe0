"""The `evoyard` command. Nothing heavy is imported until a command runs."""

import click

from evoyard import __version__
from evoyard.cli import authoring, runs, studies


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="evoyard")
def main() -> None:
    """Train agent behaviour with interchangeable tasks, controllers and optimizers.

    Start with: evoyard run forage-pso
    """


for _command in (
    *(runs.run, runs.resume, runs.evaluate, runs.replay, runs.export),
    *(studies.study, studies.report, studies.reproduce),
    *(authoring.plugins, authoring.new, authoring.check),
):
    main.add_command(_command)
