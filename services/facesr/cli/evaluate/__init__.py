"""`facesr evaluate`: measures quality against known truth."""

import typer

from facesr.cli.evaluate import detecting, papers, restoring, stills

app = typer.Typer(description="Measure quality against known truth.", no_args_is_help=True)
for command in (
    stills.scenes,
    stills.footage,
    stills.identity,
    stills.likeness,
    restoring.bursts,
    restoring.mlfdb,
    restoring.groups,
    restoring.clean,
    restoring.fidelity,
    detecting.wider,
    detecting.fddb,
    papers.enhance,
    papers.yale,
):
    app.command()(command)
