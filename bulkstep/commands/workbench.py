"""`plot`, `report`, `shell` and `pegasus`."""

import typer

app = typer.Typer()
