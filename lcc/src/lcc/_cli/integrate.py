"""The commands that connect lcc to other programs."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import click

from lcc._cli.shared import PATH, emit, make_host, stash_option, stdout_guarded, tell
from lcc._core.errors import LccError

_SLOW_IMPORT_SECONDS = 1


@click.group("setup")
def setup_command() -> None:
    """Connect lcc to Claude Code or Codex."""


def _say(changes: Iterable[str]) -> None:
    change = ""
    for change in changes:
        tell(change)
    if not change:
        tell("Nothing to change.")


@setup_command.command("claude")
@click.option("--config", multiple=True, metavar="KEY=VALUE", help="Set an option of the plugin.")
@click.option("--remove", is_flag=True, help="Undo it. The stash stays.")
def setup_claude(config: tuple[str, ...], remove: bool) -> None:
    """Install the plugin that replaces /compact.

    \b
    Example:
      lcc setup claude --config provider=rules --config turnEndTokens=0
    """
    from lcc._setup import claude

    settings = make_host().settings
    _say(claude.remove(settings) if remove else claude.install(settings, config))


@setup_command.command("codex")
@click.option("--remove", is_flag=True, help="Undo it. The stash stays.")
def setup_codex(remove: bool) -> None:
    """Register the MCP server, so that Codex can recall."""
    from lcc._setup import codex

    _say(codex.remove() if remove else codex.install())


@click.command("doctor")
@stash_option
def doctor_command(stash: str | None) -> None:
    """Check the installation, and say how to mend it."""
    from lcc._setup.doctor import findings, last_passes

    host = make_host(stash=stash, forgiving=True)
    with stdout_guarded():
        found = list(findings(host))
    emit("".join(f"{state:<4}  {subject:<14}  {text}\n" for state, subject, text in found))
    emit("\nLast passes:\n" + "".join(f"  {line}\n" for line in last_passes(host) or ["none yet"]))
    if any(finding.state == "FIX" for finding in found):
        sys.exit(1)


@click.command("mcp")
@click.option("--provider", metavar="NAME", help="The default, and consent to a remote one.")
@click.option("--session", type=PATH, metavar="FILE", help="A session for search to cover.")
@stash_option
def mcp_command(provider: str | None, session: Path | None, stash: str | None) -> None:
    """Serve lcc's tools over MCP on stdio."""
    from lcc._setup.codex import may_hide_s3_endpoint, require_sdk

    require_sdk()
    if may_hide_s3_endpoint():
        os.environ["LCC_S3_REQUIRE_ENDPOINT"] = "true"
    from lcc._mcp.server import serve
    from lcc._mcp.toolbox import Toolbox

    serve(Toolbox(make_host(provider=provider, stash=stash, forgiving=True), session))


@click.command("hook", hidden=True)
@click.argument("event", type=click.Choice(["tools", "call", "guard", "turn-end", "compact"]))
def hook_command(event: str) -> None:
    """Answer the Claude Code plugin: JSON in, JSON out."""
    from lcc._agent.hook import answer
    from lcc._core.jsontext import to_json

    with stdout_guarded():
        reply = answer(event, sys.stdin.buffer.read())
    emit(to_json(reply))


@click.command("plugins")
def plugins_command() -> None:
    """List the installed readers, providers, stashes and reporters."""
    from lcc._plugins.consent import is_remote
    from lcc._plugins.loading import GROUPS, distribution_of

    plugins, rows = make_host().plugins, []
    for kind in GROUPS:
        for entry in plugins.entries(kind):
            started = time.monotonic()
            try:
                with stdout_guarded():
                    info = plugins.load(kind, entry.name).info
            except LccError as error:
                state = f"FAILED\n    {error}"
            else:
                seconds = time.monotonic() - started
                state = "remote" if is_remote(info) else "local"
                state += ", deprecated" * bool(info.deprecated)
                state += f", slow to import ({seconds:.1f} s)" * (seconds > _SLOW_IMPORT_SECONDS)
                state += f"\n    {info.unavailable}" * bool(info.unavailable)
            rows.append(f"{kind:<9} {entry.name:<12} {distribution_of(entry):<35} {state}\n")
    for name in plugins.unreadable:
        tell(f"Note: the entry points of {name} cannot be read, so any plugin of it is left out.")
    emit("".join(rows))


@click.group("tokenizer")
def tokenizer_command() -> None:
    """Manage the vocabulary for exact token counts."""


@tokenizer_command.command()
@click.option("--from", "source", type=PATH, metavar="FILE", help="A local copy, or its .gz.")
def fetch(source: Path | None) -> None:
    """Cache o200k_base (3.6 MB). No pass ever downloads it."""
    from lcc._core.tokens import vocabulary

    tell(f"Cached the vocabulary in {vocabulary.fetch(make_host().settings, source)}")
