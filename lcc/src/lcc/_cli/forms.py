"""The forms in which a command can show its report, and the options that choose them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._cli.options import PATH, Command, add_options
from lcc._cli.printing import emit, stdout_guarded
from lcc._core.errors import InputError
from lcc._core.files import write_output
from lcc._plugins.reporters import render

if TYPE_CHECKING:
    from lcc._core.pages import Report
    from lcc._plugins.host import Host


def form_options(command: Command) -> Command:
    return add_options(
        command,
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
        click.option("--markdown", is_flag=True, help="Print Markdown."),
        click.option("--html", type=PATH, metavar="FILE", help="Also write an HTML page."),
        click.option("--reporter", metavar="NAME", help="Print with this reporter plugin."),
    )


def check_not_a_session(host: Host, source: Path | None, *outputs: Path | None) -> None:
    """Refuse an output that could be a session. With a folder as the input, any JSON file could."""
    from lcc._pass.output import check_destinations

    check_destinations(host, [source], *outputs)
    for path in filter(None, outputs):
        if path.exists() and path.resolve().suffix in (".json", ".jsonl"):
            raise InputError(f"{path} may be a session, which lcc never overwrites; name another")


class Forms:
    def __init__(self, flags: dict[str, Any], plot: Path | None = None) -> None:
        """Take the options of `form_options` out of a command's flags."""
        chosen = []
        if flags.pop("as_json"):
            chosen.append("json")
        if flags.pop("markdown"):
            chosen.append("markdown")
        reporter = flags.pop("reporter")
        if reporter:
            chosen.append(reporter)
        if len(chosen) > 1:
            raise InputError("give one of --json, --markdown and --reporter")
        self._printed = chosen[0] if chosen else "terminal"
        self._files: dict[str, Path | None] = {"html": flags.pop("html"), "svg": plot}

    def check(self, host: Host, source: Path | None) -> None:
        check_not_a_session(host, source, *self._files.values())

    def show(self, host: Host, report: Report) -> None:
        with stdout_guarded():
            for reporter, path in self._files.items():
                if path:
                    write_output(path, render(host, report, reporter).encode())
            text = render(host, report, self._printed)
        if self._printed == "terminal":
            click.echo(text, nl=False)
        else:
            emit(text)
