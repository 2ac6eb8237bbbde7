"""`import` and `info`."""

import typer

app = typer.Typer()
