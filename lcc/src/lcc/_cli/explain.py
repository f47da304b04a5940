"""`lcc explain`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import click

from lcc._analysis.explain import FILTERS, explain
from lcc._cli.forms import Forms, form_options
from lcc._cli.options import make_host
from lcc._core.errors import InputError
from lcc._stash.past_reports import latest_report, load_report


@click.command("explain")
@click.argument("words", nargs=-1, metavar="[REPORT] [ID]")
@click.option("--only", type=click.Choice(FILTERS), help="List these blocks.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List the first N.")
@form_options
def explain_command(
    words: tuple[str, ...], only: str | None, limit: int | None, **flags: Any
) -> None:
    """Say why each block stayed or went.

    It gives an overview in tokens. An ID, --only or --limit lists blocks instead.

    REPORT is a file from `compact -r`. Default: the last pass.

    \b
    Examples:
      lcc explain
      lcc explain a4685c71f6e6
      lcc explain --only left
      lcc explain --only protected --html map.html
    """
    blob_id = ""
    path = None
    for word in words:
        is_id = re.fullmatch("[0-9a-f]{12,64}", word)
        if is_id and not blob_id:
            blob_id = word
        elif not is_id and not path:
            path = Path(word)
        else:
            raise InputError("give at most one report and one id")
    forms = Forms(flags)
    host = make_host()
    forms.check(host, path)
    report = load_report(path) if path else latest_report(host)
    forms.show(host, explain(report, only or "", limit or 0, blob_id))
