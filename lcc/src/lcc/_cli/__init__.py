"""The command line. Each command parses, calls and prints; its module is imported on use."""

from __future__ import annotations

from importlib import import_module

import click

from lcc._core.errors import LccError

_MODULE_OF = {
    "compact": "compact",
    "recall": "recall",
    "search": "recall",
    "restore": "compact",
    "pin": "pins",
    "unpin": "pins",
    "explain": "explain",
    "measure-session": "analysis",
    "eval": "analysis",
    "trial": "trial",
    "train": "analysis",
    "stash": "stash",
    "setup": "clients",
    "doctor": "doctor",
    "mcp": "clients",
    "hook": "clients",
    "plugins": "plugins",
    "tokenizer": "tokenizer",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        module = import_module(f"lcc._cli.{_MODULE_OF[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (LccError, OSError) as error:
            from lcc._core.text import printable

            click.echo(f"lcc: {printable(str(error))}", err=True)
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lcc-host", prog_name="lcc")
@click.option("--provider", metavar="NAME", help="As `compact --provider`.")
@click.option("--stash", metavar="WHERE", help="As `compact --stash`.")
def main(provider: str | None, stash: str | None) -> None:
    """Shrink coding agents' sessions without summarising them.

    \b
    Examples:
      lcc measure-session       what it would save on your own sessions
      lcc compact               shrink this folder's newest session
      lcc recall a4685c71f6e6   get back an output that left
      lcc setup --help          connect lcc to your client
    """
