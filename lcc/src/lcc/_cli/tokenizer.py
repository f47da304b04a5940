"""`lcc tokenizer`."""

from __future__ import annotations

from pathlib import Path

import click

from lcc._cli.options import PATH, make_host
from lcc._cli.printing import tell
from lcc._core.contracts import API_VERSION, PluginInfo
from lcc._core.tokens import vocabulary


@click.group("tokenizer")
def tokenizer_command() -> None:
    """Manage the vocabulary for exact token counts."""


@tokenizer_command.command()
@click.option("--from", "source", type=PATH, metavar="FILE", help="A local copy, or its .gz.")
def fetch(source: Path | None) -> None:
    """Cache o200k_base (3.6 MB). No pass ever downloads it."""
    if not source:
        download = PluginInfo(API_VERSION, "", remote=True)
        make_host().consent.check_chosen("lcc tokenizer fetch", download)
    tell(f"Cached the vocabulary in {vocabulary.fetch(source)}")
