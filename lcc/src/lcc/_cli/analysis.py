"""`lcc measure-session`, `lcc eval` and `lcc train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lcc._analysis.inputs import sessions_at
from lcc._cli.forms import Forms, check_not_a_session, form_options
from lcc._cli.options import INPUT, PATH, make_host, open_input, pass_options
from lcc._cli.printing import progress, stdout_guarded, tell
from lcc._core.files import write_output


@click.command("measure-session")
@click.argument("path", type=INPUT, required=False)
@click.option("--input-map", is_flag=True, help="Also show where billed input went.")
@click.option(
    "-q", "--question", "--goal", "goal", default="", help="What a plain text is read for."
)
@click.option(
    "--window",
    type=click.IntRange(1000),
    metavar="TOKENS",
    help="The size at which the client compacts. Default: as each log shows.",
)
@click.option("--plot", type=PATH, metavar="FILE", help="Also write the chart as SVG.")
@pass_options
@form_options
def measure_session_command(
    path: Path | None,
    input_map: bool,
    goal: str,
    window: int | None,
    plot: Path | None,
    **flags: Any,
) -> None:
    """Say whether lcc is worth it for your sessions.

    It replays them with lcc, beside what really happened, and measures what each local provider
    would save now. PATH is a file, a folder or CLIENT:ID. Default: all your sessions. Nothing is
    changed, stored or sent, and the output holds counts only.

    \b
    Examples:
      lcc measure-session --html verdict.html
      lcc measure-session --input-map
      lcc measure-session old-sessions --markdown
    """
    from lcc._core.tokens.counter import TokenCounter

    forms = Forms(flags, plot)
    host = make_host(**flags)
    forms.check(host, path)
    given = open_input(host, path) if path and str(path) == "-" else path
    is_one_input = path is not None and not path.is_dir()
    counter = TokenCounter(required=host.settings.require_exact_tokens, beside=is_one_input)
    with counter, stdout_guarded():
        # Imported now, while the counter's process is already loading the vocabulary.
        from lcc._analysis.measure.run import measure_path
        from lcc._analysis.measure.session import Wanted

        wanted = Wanted(input_map, goal, window or 0)
        found = measure_path(host, given, wanted, counter, progress)
    forms.show(host, found)


@click.command("eval")
@click.argument("path", type=PATH, required=False)
@click.option(
    "--provider",
    "names",
    multiple=True,
    metavar="NAME",
    help="A provider to compare; repeat for more. Default: all local ones.",
)
@click.option("--plot", type=PATH, metavar="FILE", help="Also write the curves as SVG.")
@pass_options
@form_options
def eval_command(
    path: Path | None, names: tuple[str, ...], plot: Path | None, **flags: Any
) -> None:
    """Compare providers by what the agent needed next.

    Each session under PATH (default: your own) is cut, compacted and compared with how it really
    went on. Nothing is stored. A remote provider runs only if you name it.

    \b
    Example:
      lcc eval --provider NAME --provider OTHER --plot curves.svg
    """
    from lcc._analysis.evaluate import evaluate

    forms = Forms(flags, plot)
    host = make_host(**flags)
    forms.check(host, path)
    names = tuple(name.lower() for name in names) or tuple(host.consent.named - {"auto"})
    host = host.with_named(names)
    with stdout_guarded():
        found = evaluate(host, sessions_at(host, path), names, progress)
    forms.show(host, found)


@click.command("train")
@click.argument("path", type=PATH, required=False)
@click.option("-o", "--output", type=PATH, required=True, help="Where the model goes.")
@click.option(
    "--provider", metavar="NAME", help="The provider to train. Default: the one that `auto` picks."
)
def train_command(path: Path | None, output: Path, provider: str | None) -> None:
    """Train a provider's model on a folder of sessions.

    It needs the extra `train`. Default: your own sessions.

    \b
    Example:
      lcc train -o mine.onnx
      lcc compact --specialist-model mine.onnx
    """
    from lcc._analysis.evaluate import train

    host = make_host(provider=provider)
    check_not_a_session(host, path, output)
    with stdout_guarded():
        model = train(host, sessions_at(host, path), progress)
    write_output(output, model)
    tell(f"Wrote {output} ({len(model):,} bytes). Test it with `lcc eval` on other sessions.")
