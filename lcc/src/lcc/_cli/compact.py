"""`lcc compact` and `lcc restore`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._cli.options import (
    INPUT,
    PATH,
    copy_option,
    make_host,
    mode_option,
    open_input,
    pass_options,
    stash_option,
)
from lcc._cli.printing import emit, emit_lines, stdout_guarded, tell, tell_notices
from lcc._core.errors import InputError, LccError
from lcc._core.files import write_output

if TYPE_CHECKING:
    from lcc._core.source import Source
    from lcc._plugins.host import Host
    from lcc._plugins.readers import Mode

_REPORTER_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".svg": "svg"}


def _newest_session(host: Host, doing: str) -> Source:
    from lcc._plugins.clients import newest_first, no_sessions, open_session

    for session in newest_first(host, Path.cwd()):
        tell(f"{doing} {session.reference}")
        return open_session(host, session)
    raise InputError(
        f"{no_sessions(host)} for {Path.cwd()}. Run this in the project's folder, or name a file"
    )


@click.command("compact")
@click.argument("input", type=INPUT, required=False)
@click.option("-o", "--output", type=PATH, help="Write here, however little is saved.")
@copy_option
@click.option(
    "-r",
    "--report",
    type=PATH,
    help="Write the report as JSON, or by its suffix as .md, .html or .svg.",
)
@click.option(
    "-q",
    "--question",
    "--goal",
    "goal",
    default="",
    help="What the work is about, to rank by. Default: the last three prompts.",
)
@click.option(
    "--provider", metavar="NAME", help="Who chooses what leaves; see `lcc plugins`. Default: auto."
)
@click.option(
    "--rules-mode",
    type=click.Choice(["lossless", "recoverable", "stashed"], case_sensitive=False),
    help="What the rules provider may remove.",
)
@pass_options
@mode_option
@stash_option
@click.option("--dry-run", is_flag=True, help="Only report: store, write and send nothing.")
def compact_command(
    input: Path | None,
    output: Path | None,
    copy: bool,
    report: Path | None,
    goal: str,
    mode: Mode | None,
    **flags: Any,
) -> None:
    """Shrink a session, a message array or a text.

    INPUT is a file, CLIENT:ID, or `-` for stdin. Without it, this folder's newest session is
    taken. A session that its client keeps gains a checkpoint, and keeps its id. Any other session
    file becomes a new one beside it, and anything else goes to stdout.

    \b
    Examples:
      lcc compact
      lcc compact --deep
      lcc compact session.jsonl --max-tokens 60000 -r report.html
      lcc compact build.log -q "why the link step fails" > short.log
    """
    from lcc._core.tokens.counter import TokenCounter

    host = make_host(**flags)
    counter = TokenCounter(required=host.settings.require_exact_tokens, beside=True)
    with counter, stdout_guarded():
        # Imported now, while the counter's process is already loading the vocabulary.
        from lcc._pass.compact import compact
        from lcc._plugins.reporters import render

        result = compact(
            host,
            open_input(host, input) if input else _newest_session(host, "Compacting"),
            "cli",
            output=output,
            report_path=report,
            separate=copy,
            goal=goal,
            mode=mode,
            counter=counter,
        )
        if report:
            reporter = _REPORTER_BY_SUFFIX.get(report.suffix.lower(), "json")
            write_output(report, render(host, result.report, reporter).encode())
        summary = render(host, result.report, "terminal")
    if not (result.path or result.report.checkpoint):
        emit(result.content)
    if result.report.network:
        emit_lines(result.report.network.withheld)
    click.echo(summary, err=True, nl=False)


@click.command("restore")
@click.argument("file", type=INPUT, required=False)
@click.option("-o", "--output", type=PATH, help="Write here. Default: where `compact` would write.")
@copy_option
@mode_option
@click.option("--model", metavar="NAME", help="The language model, if the input names none.")
@stash_option
def restore_command(
    file: Path | None, output: Path | None, copy: bool, mode: Mode | None, **flags: Any
) -> None:
    """Put back what every stub and note stands for.

    FILE is a file, CLIENT:ID, or `-` for stdin. Without it, this folder's newest session is taken.

    \b
    Examples:
      lcc restore
      lcc restore small.jsonl -o whole.jsonl
    """
    from lcc._core.pages.page import plural
    from lcc._pass.restore import describe_missing, restore
    from lcc._stash.carry_over import open_store

    host = make_host(forgiving=True, **flags)
    with stdout_guarded():
        store = open_store(host)
        source = open_input(host, file) if file else _newest_session(host, "Restoring")
        result = restore(store, source, "cli", output=output, separate=copy, mode=mode)
    report = result.report
    goes_to_stdout = not (result.path or report.checkpoint)
    if goes_to_stdout:
        emit(result.content)
    tell(f"Restored {plural(report.restored, 'block')}.")
    tell_notices(report.notices)
    if report.resume and not goes_to_stdout:
        tell(f"Resume with:\n  {report.resume}")
    elif result.path:
        tell(f"Written to:\n  {result.path}")
    if report.missing:
        raise LccError(describe_missing(store, report))
