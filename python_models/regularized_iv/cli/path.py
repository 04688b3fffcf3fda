"""`riv path`: where the installed dbt project is."""

import argparse
from pathlib import Path


def project_folder() -> Path:
    """A wheel carries the project inside the library; in a clone it is the repository's root."""
    library = Path(__file__).resolve().parents[1]
    bundled = library / "project"
    return bundled if bundled.is_dir() else library.parents[1]


def add_parser(commands: argparse._SubParsersAction) -> argparse.ArgumentParser:
    summary = "print the folder of the dbt package, for `- local:` in packages.yml"
    return commands.add_parser("path", help=summary, description=summary)


def run(arguments: argparse.Namespace) -> None:
    print(project_folder())
