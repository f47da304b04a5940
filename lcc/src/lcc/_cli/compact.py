"""`lcc compact` and `lcc restore`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._cli.shared import (
    INPUT,
    PATH,
    copy_option,
    emit,
    make_host,
    mode_option,
    pass_options,
    reporter_for,
    source_of,
    stash_option,
    stdout_guarded,
    tell,
    tell_notices,
)
from lcc._core.errors import LccError
from lcc._core.files import write_output

if TYPE_CHECKING:
    from lcc._plugins.readers import Mode


@click.command("compact")
@click.argument("input", type=INPUT, required=False)
@click.option("-o", "--output", type=PATH, help="Write here, even if it is not worth it.")
@copy_option
@click.option("-r", "--report", type=PATH, help="Write the report: JSON, or .md or .html.")
@click.option("-q", "--question", "--goal", "goal", default="", help="What the work is about.")
@click.option("--provider", metavar="NAME", help="Who ranks; see `lcc plugins`. Default: auto.")
@click.option(
    "--rules-mode",
    type=click.Choice(["lossless", "recoverable", "stashed"]),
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

    A session in its client's folder gains a checkpoint and keeps its id. Any other session file
    becomes a new one beside it, and anything else goes to stdout. Without INPUT, this folder's
    newest session is taken. `-` is stdin.

    \b
    Examples:
      lcc compact
      lcc compact session.jsonl --max-tokens 60000 -r report.html
      lcc compact build.log -q "why the link step fails" > short.log
    """
    from lcc._core.tokens.counter import TokenCounter

    host = make_host(**flags)
    counter = TokenCounter(required=host.settings.require_exact_tokens, beside=True)
    with counter, stdout_guarded():
        # Imported now, while the counter's helper is already loading the vocabulary.
        from lcc._pass.compact import compact
        from lcc._plugins.readers import newest_session
        from lcc._plugins.reporters import render

        source = source_of(input or newest_session(host))
        if not input:
            tell(f"Compacting {source.path}")
        result = compact(
            host,
            source,
            "cli",
            output=output,
            report_path=report,
            separate=copy,
            goal=goal,
            mode=mode,
            counter=counter,
        )
        if report:
            write_output(report, render(host, result.report, reporter_for(report)).encode())
        summary = render(host, result.report, "terminal")
    if not result.path:
        emit(result.content)
    for body in result.report.network.withheld if result.report.network else ():
        emit(body + "\n")
    click.echo(summary, err=True, nl=False)


@click.command("restore")
@click.argument("file", type=INPUT)
@click.option("-o", "--output", type=PATH, help="Default: as for compact.")
@copy_option
@mode_option
@stash_option
def restore_command(
    file: Path, output: Path | None, copy: bool, mode: Mode | None, stash: str | None
) -> None:
    """Put back what every stub stands for.

    \b
    Example:
      lcc restore small.jsonl -o whole.jsonl
    """
    from lcc._core.pages.page import plural
    from lcc._pass.restore import describe_missing, restore

    host = make_host(stash=stash, forgiving=True)
    with stdout_guarded():
        result = restore(host, source_of(file), "cli", output, mode, separate=copy)
    if not result.path:
        emit(result.content)
    tell(f"Restored {plural(result.report.restored, 'block')}.")
    tell_notices(result.report.notices)
    if result.path:
        resume = result.report.resume
        tell(f"Resume with:\n  {resume}" if resume else f"Written to:\n  {result.path}")
    if result.report.missing:
        raise LccError(describe_missing(host, result.report))
