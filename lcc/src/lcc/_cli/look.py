"""The commands that only look: `explain`, `measure-session`, `eval` and `train`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._cli.shared import (
    INPUT,
    PATH,
    F,
    emit,
    make_host,
    options,
    pass_options,
    progress,
    source_of,
    stdout_guarded,
    tell,
)
from lcc._core.errors import InputError
from lcc._core.files import write_output
from lcc._core.pages.passes import FILTERS, explain
from lcc._plugins.readers import check_destinations, sessions_at

if TYPE_CHECKING:
    from lcc._core.pages import Report
    from lcc._plugins.host import Host


def _form_options(command: F) -> F:
    return options(
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
        click.option("--markdown", is_flag=True, help="Print Markdown."),
        click.option("--html", type=PATH, metavar="FILE", help="Also write a page."),
        click.option("--reporter", metavar="NAME", help="Print with this reporter plugin."),
    )(command)


def _check_not_a_session(host: Host, source: Path | None, *outputs: Path | None) -> None:
    """With a folder as the input, any session file may be part of it."""
    check_destinations(host, [source], *outputs)
    for path in filter(None, outputs):
        if path.exists() and path.resolve().suffix in (".json", ".jsonl"):
            raise InputError(f"{path} may be a session, which lcc never overwrites; name another")


class _Forms:
    """Takes the options of `_form_options` out of a command's flags."""

    def __init__(self, flags: dict[str, Any], source: Path | None, plot: Path | None = None):
        chosen = ["json"] * flags.pop("as_json") + ["markdown"] * flags.pop("markdown")
        chosen += filter(None, [flags.pop("reporter")])
        if len(chosen) > 1:
            raise InputError("give one of --json, --markdown and --reporter")
        self._printed = chosen[0] if chosen else "terminal"
        self._files = {"html": flags.pop("html"), "svg": plot}
        self._source = source

    def check(self, host: Host) -> None:
        _check_not_a_session(host, self._source, *self._files.values())

    def show(self, host: Host, report: Report) -> None:
        from lcc._plugins.reporters import render

        with stdout_guarded():
            for name, path in self._files.items():
                if path:
                    write_output(path, render(host, report, name).encode())
            text = render(host, report, self._printed)
        if self._printed == "terminal":
            click.echo(text, nl=False)
        else:
            emit(text)


@click.command("explain")
@click.argument("what", nargs=-1, metavar="[REPORT] [ID]")
@click.option("--only", type=click.Choice(FILTERS), help="Default: removed and trimmed.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List the first N.")
@_form_options
def explain_command(
    what: tuple[str, ...], only: str | None, limit: int | None, **flags: Any
) -> None:
    """Say why each block stayed or went.

    REPORT is a file from `compact -r`. Default: the last pass.

    \b
    Examples:
      lcc explain
      lcc explain a4685c71f6e6
      lcc explain --only protected --html map.html
    """
    from lcc._stash.past_reports import latest_report, load_report

    ids = [word for word in what if re.fullmatch("[0-9a-f]{12,64}", word)]
    paths = [Path(word) for word in what if word not in ids]
    if len(ids) > 1 or len(paths) > 1:
        raise InputError("give at most one report and one id")
    path = paths[0] if paths else None
    forms, host = _Forms(flags, path), make_host()
    forms.check(host)
    report = load_report(path) if path else latest_report(host)
    forms.show(host, explain(report, only or "", limit or 0, "".join(ids)))


@click.command("measure-session")
@click.argument("path", type=INPUT, required=False)
@click.option("--input-map", is_flag=True, help="Also show where billed input went.")
@click.option("-q", "--question", "--goal", "goal", default="", help="For a plain text.")
@pass_options
@_form_options
def measure_session_command(path: Path | None, input_map: bool, goal: str, **flags: Any) -> None:
    """Measure what each local provider would save.

    PATH is a file or a folder. Default: all your Claude Code and Codex sessions. Nothing is
    changed, stored or sent, and the output holds counts only.

    \b
    Examples:
      lcc measure-session --input-map
      lcc measure-session ~/.codex/sessions --markdown
    """
    from lcc._analysis.measure import measure_path

    forms, host = _Forms(flags, path), make_host(**flags)
    forms.check(host)
    given = source_of(path) if path and str(path) == "-" else path
    with stdout_guarded():
        found = measure_path(host, given, with_map=input_map, goal=goal, tracker=progress)
    forms.show(host, found)


@click.command("eval")
@click.argument("path", type=PATH, required=False)
@click.option("--provider", "names", multiple=True, metavar="NAME", help="Default: all local.")
@click.option("--plot", type=PATH, metavar="FILE", help="Also write the curves as SVG.")
@pass_options
@_form_options
def eval_command(
    path: Path | None, names: tuple[str, ...], plot: Path | None, **flags: Any
) -> None:
    """Compare providers by what the agent needed next.

    Each session under PATH (default: your own) is cut, compacted and compared with how it really
    went on. Nothing is stored. A remote provider runs only if you name it.

    \b
    Example:
      lcc eval --provider specialist --provider rules --plot curves.svg
    """
    from lcc._analysis.evaluate import evaluate

    forms, host = _Forms(flags, path, plot), make_host(**flags)
    forms.check(host)
    names = tuple(name.lower() for name in names) or tuple(host.named - {"auto"})
    host.named = frozenset(names)
    with stdout_guarded():
        found = evaluate(host, sessions_at(host, path), names, progress)
    forms.show(host, found)


@click.command("train")
@click.argument("path", type=PATH, required=False)
@click.option("-o", "--output", type=PATH, required=True, help="Where the model goes.")
@click.option("--provider", metavar="NAME", help="Default: specialist.")
def train_command(path: Path | None, output: Path, provider: str | None) -> None:
    """Train the specialist on a folder of sessions.

    It needs the extra `train`. Default: your own sessions.

    \b
    Example:
      lcc train -o mine.onnx && lcc compact --specialist-model mine.onnx
    """
    from lcc._analysis.evaluate import train

    host = make_host(provider=provider)
    _check_not_a_session(host, path, output)
    with stdout_guarded():
        name = next(iter(host.named - {"auto"}), "specialist")
        model = train(host, sessions_at(host, path), name, progress)
    write_output(output, model)
    tell(f"Wrote {output} ({len(model):,} bytes). Test it with `lcc eval` on other sessions.")
