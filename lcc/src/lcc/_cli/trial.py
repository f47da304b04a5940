"""`lcc trial`."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lcc._cli.forms import Forms, form_options
from lcc._cli.options import PATH, make_host
from lcc._cli.printing import emit, stdout_guarded, tell
from lcc._core.errors import ConsentError, InputError, LccError
from lcc._core.pages.page import plural
from lcc._pass.policy import USUAL_WINDOW

if TYPE_CHECKING:
    from lcc._analysis.trial.cases import Case
    from lcc._analysis.trial.routes import Route
    from lcc._analysis.trial.run import CaseOutcomes, Remaining, Run
    from lcc._plugins.host import Host

_LINES_OF_PROGRESS = 20
_TO_RESUME = "Finished answers are kept for the next run"


@click.command("trial")
@click.argument("path", type=PATH, required=False)
@click.option("--api", type=click.Choice(["anthropic", "openai"]), help="The API to speak.")
@click.option("--url", default="", metavar="URL", help="Its address. Default: as for its SDK.")
@click.option("--key-env", default="", metavar="NAME", help="The variable with that URL's key.")
@click.option("--via", metavar="CLIENT", help="Go through your own client, in place of an API.")
@click.option("--model", metavar="NAME", help="The model to test.")
@click.option(
    "--questions",
    "count",
    type=click.IntRange(1),
    default=80,
    metavar="N",
    help="How many questions to ask. Default: 80.",
)
@click.option(
    "--window",
    type=click.IntRange(2000),
    default=USUAL_WINDOW,
    metavar="N",
    help=f"The most tokens in a request. Default: {USUAL_WINDOW}.",
)
@click.option("--keep-share", type=float, metavar="SHARE", help="As `compact --keep-share`.")
@click.option(
    "--provider", metavar="NAME", help="As `compact --provider`. A remote one needs --yes."
)
@click.option("--dry-run", is_flag=True, help="Print the questions and answers, and send nothing.")
@click.option("--fresh", is_flag=True, help="Ask again what an earlier run has asked.")
@click.option("-y", "--yes", is_flag=True, help="Agree to send, without being asked.")
@form_options
def trial_command(
    path: Path | None,
    api: str | None,
    url: str,
    key_env: str,
    via: str | None,
    count: int,
    window: int,
    dry_run: bool,
    fresh: bool,
    yes: bool,
    **flags: Any,
) -> None:
    """Test how well a model answers after a pass.

    The model gets the same questions on your sessions (or those under PATH) with the full
    context, after a pass with and without recall, and after its own summary. lcc says what it
    would send where, and asks first. The report holds counts only.

    \b
    Examples:
      lcc trial --dry-run
      lcc trial --via CLIENT --model NAME
      lcc trial --api anthropic --model NAME --questions 40
      lcc trial --api openai --url http://localhost:8080 --model NAME --window 32000
    """
    from lcc._analysis.inputs import sessions_at
    from lcc._analysis.trial import routes
    from lcc._analysis.trial.arms import Model
    from lcc._analysis.trial.cases import CaseMaker, Plan
    from lcc._analysis.trial.conversation import Masker
    from lcc._analysis.trial.journal import Journal, key_of
    from lcc._analysis.trial.pooling import pool
    from lcc._analysis.trial.run import Run

    name = flags["model"]
    if not dry_run and (bool(api) == bool(via) or not name):
        raise InputError("give --model, and either --api or --via; --dry-run needs none of them")
    if via and (url or key_env):
        raise InputError("a client has its own address and key, so --via takes neither")
    forms = Forms(flags)
    host = make_host(**flags)
    forms.check(host, path)
    if dry_run or not yes:
        _refuse_remote_provider(host)
    sessions = sessions_at(host, path)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lcc-trial-")))
        if dry_run:
            with stdout_guarded():
                maker = CaseMaker(host, folder, window, Masker(""))
                cases = maker.choose(sessions, count, Plan(0, []))
            _list_questions(cases)
            return

        stack.enter_context(stdout_guarded())
        if via:
            route = routes.through_client(host, via, Path(tempfile.mkdtemp(dir=folder)))
        else:
            route = stack.enter_context(routes.to_api(host, api or "", url, key_env, tell))
        model = Model(name, window, route.ask)
        trial_name = key_of(route.name, route.address, name, window, str(path and path.resolve()))
        journal = Journal(host.settings.data_folder, trial_name, fresh=fresh)
        maker = CaseMaker(host, folder, window, Masker(route.key))
        tell("Choosing sessions and questions…")
        cases = maker.choose(sessions, count, journal.plan)
        run = Run(cases, maker, model, journal)
        remaining = run.remaining()
        _get_consent(cases, remaining, route, name, yes=yes)
        finished, refusals = _finish(run, remaining.prompts)
        report = pool(finished, model, route.name, host.settings.keep_share, len(refusals))
    for refusal in dict.fromkeys(refusals):
        host.notify(f"left out {plural(refusals.count(refusal), 'session')}: {refusal}")
    forms.show(host, report)


def _refuse_remote_provider(host: Host) -> None:
    """Raise if the passes would send sessions away, since they come before the user is asked."""
    from lcc._plugins.consent import is_remote

    name = host.settings.provider
    if name != "auto" and is_remote(host.plugins.load("provider", name).info):
        raise ConsentError(
            f"'{name}' is remote, and would get your sessions before you are asked. For a trial "
            f"with it, pass --provider {name} and --yes, and no --dry-run; or --provider auto"
        )


def _list_questions(cases: Sequence[Case]) -> None:
    for case in cases:
        emit(
            f"# {case.cut.session}\n"
            f"About {case.full.tokens:,} tokens, and {case.after_pass.tokens:,} after the pass.\n\n"
        )
        for question in case.questions:
            emit(f"## {question.kind}\n{question.prompt}\nAnswer: {question.answer}\n\n")


def _get_consent(
    cases: Sequence[Case], remaining: Remaining, route: Route, model: str, *, yes: bool
) -> None:
    """Say what will go where, and raise unless the user agrees."""
    if remaining.finished:
        tell(f"{remaining.finished:,} results are kept from an earlier run; --fresh drops them.")
    if not remaining.prompts:
        return
    questions = plural(sum(len(case.questions) for case in cases), "question")
    tell(f"This asks {model} {questions} in four arms, on {plural(len(cases), 'session')}:")
    for case in cases:
        tell(f"  {case.cut.session} (about {case.full.tokens:,} tokens)")
    tell(
        "What: their prompts, replies, calls and outputs, with the secrets that lcc knows masked.\n"
        f"Where: {route.description}.\n"
        f"How much: about {remaining.tokens:,} input tokens in "
        f"{plural(remaining.prompts, 'request')}, and a further request for each tool call. "
        f"A prompt cache can serve all but {remaining.distinct_tokens:,} of those tokens."
    )
    try:
        agreed = yes or click.confirm("Send it?", err=True)
    except click.Abort:
        agreed = False
        tell("")
    if not agreed:
        raise ConsentError("nothing was sent. To agree without being asked, pass --yes")


def _finish(run: Run, prompts: int) -> tuple[list[CaseOutcomes], list[str]]:
    try:
        with _progress(prompts) as done:
            finished, refusals = run.finish(done)
    except KeyboardInterrupt:
        raise LccError(f"interrupted. {_TO_RESUME}") from None
    except LccError as error:
        raise LccError(f"{error}. {_TO_RESUME}") from error
    if not finished:
        raise LccError(f"{refusals[-1]}. {_TO_RESUME}")
    return finished, refusals


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    """Show a bar on a terminal, and elsewhere a line now and then, since a trial takes long."""
    is_terminal = sys.stderr.isatty()
    bar: Any = click.progressbar(
        length=total,
        label="Replies",
        show_pos=True,
        file=sys.stderr,
        hidden=not (total and is_terminal),
    )
    count = 0

    def done() -> None:
        nonlocal count
        count += 1
        bar.update(1)
        if not is_terminal and count % (total // _LINES_OF_PROGRESS + 1) == 0:
            tell(f"Replies: {count:,} of {total:,}")

    with bar:
        yield done
