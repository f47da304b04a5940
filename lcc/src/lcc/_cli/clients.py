"""The commands through which clients use lcc: `setup`, `hook` and `mcp`."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from lcc._cli.options import PATH, make_host, stash_option, user_options
from lcc._cli.printing import emit, stdout_guarded, tell
from lcc._core.errors import InputError, LccError
from lcc._pass.services import HostServices
from lcc._plugins.clients import ask, ask_every_client, load_client, load_clients, title_of
from lcc._plugins.host import Host


class _Clients(click.Group):
    """One subcommand for each installed client."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [client.name for client in load_clients(Host(), [])]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        client = Host().plugins.load("client", cmd_name)

        @click.command(client.name, help=client.info.summary)
        @click.option("--config", multiple=True, metavar="KEY=VALUE", help="Set an option.")
        @click.option("--remove", is_flag=True, help="Undo it. The stash stays.")
        def command(config: tuple[str, ...], remove: bool) -> None:
            _set_up(client.name, config, remove)

        return command


@click.group("setup", cls=_Clients)
def setup_command() -> None:
    """Connect lcc to a client."""


def _set_up(name: str, options: tuple[str, ...], remove: bool) -> None:
    host = make_host()
    client = load_client(host, name)
    services = HostServices(host, user_options(), client.name)
    changed = False
    with stdout_guarded(), client.blamed(OSError):
        arguments = {"services": services, "options": options, "remove": remove}
        for change in ask(host, client, "lcc_set_up_client", **arguments) or ():
            tell(change)
            changed = True
    if not changed:
        tell(f"Nothing to change in {title_of(client)}.")


@click.command("hook", hidden=True)
@click.argument("event")
@click.option("--client", "name", metavar="NAME", help="Default: the first that knows the event.")
def hook_command(event: str, name: str | None) -> None:
    """Answer a client's hook: the event's data on stdin, and the answer on stdout."""
    options = user_options()
    host = Host.for_user(options, forgiving=True)
    data = sys.stdin.buffer.read()
    failures: list[str] = []
    answer = None
    with stdout_guarded():
        for client in [load_client(host, name)] if name else load_clients(host, failures):
            services = HostServices(host, options, client.name)
            answer = client.call("lcc_answer_hook", services=services, event=event, data=data)
            if answer is not None:
                break
    if answer is None:
        raise InputError("; ".join([f"no installed client has the hook '{event}'", *failures]))
    emit(answer)


@click.command("mcp")
@click.option("--provider", metavar="NAME", help="The default, and consent to a remote one.")
@click.option("--session", type=PATH, metavar="FILE", help="A session for search to cover.")
@stash_option
def mcp_command(provider: str | None, session: Path | None, stash: str | None) -> None:
    """Serve lcc's tools over MCP on stdio."""
    if not find_spec("mcp"):
        raise LccError("the MCP server needs the package mcp; install lcc-host's extra 'mcp'")
    from lcc._mcp.server import serve
    from lcc._mcp.toolbox import Toolbox

    host = make_host(provider=provider, stash=stash, forgiving=True)
    with stdout_guarded():
        for variables in ask_every_client(host, "lcc_prepare_server").values():
            os.environ.update(variables)
        # This comes second, since the client has started this server by the old registration.
        ask_every_client(host, "lcc_follow_upgrade", services=HostServices(host))
    serve(Toolbox(host, str(session or "")))
