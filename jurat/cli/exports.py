import typer

export_app = typer.Typer()
