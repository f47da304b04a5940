"""Check each part of an installation, and say how to mend what is wrong."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lcc._agent.hook import host_for_passes
from lcc._core.errors import ExactCountError, LccError
from lcc._core.stubs import format_size
from lcc._core.tokens import vocabulary
from lcc._pass.rank import check_choice
from lcc._plugins.loading import GROUPS
from lcc._plugins.settings import config_file
from lcc._setup import claude, codex
from lcc._setup.programs import run_client

if TYPE_CHECKING:
    from lcc._plugins.host import Host
    from lcc._stash.ledger import Pass

_PASSES_SHOWN = 5

State = Literal["ok", "note", "FIX"]
Verdict = tuple[State, str]


class Finding(NamedTuple):
    state: State
    subject: str
    text: str


def _claude_version(_host: Host) -> Verdict:
    if not shutil.which("claude"):
        return "note", "not on PATH"
    return "ok", claude.check_version()


def _claude_plugin(_host: Host) -> Verdict:
    if not (plugin := shutil.which("claude") and claude.installed_plugin()):
        return "note", "not installed; `lcc setup claude` replaces /compact"
    if not plugin.get("enabled"):
        return "FIX", f"disabled; run `claude plugin enable {claude.PLUGIN}`"
    if claude.user_settings().get("disableAllHooks"):
        return "FIX", "disableAllHooks in Claude Code's settings.json stops it; take that out"
    command = claude.configured_options().get("command") or "lcc"
    if not shutil.which(command):
        return "FIX", f"it runs `{command}`, which cannot be found; run `lcc setup claude`"
    if not claude.is_current(plugin):
        return "FIX", "it is from another version of lcc; run `lcc setup claude`"
    check_choice(host_for_passes(claude.configured_options()))
    return "ok", f"installed, and runs {command}"


def _codex_version(_host: Host) -> Verdict:
    if not shutil.which("codex"):
        return "note", "not on PATH"
    return "ok", run_client("codex", "--version").strip()


def _codex_server(_host: Host) -> Verdict:
    if not (server := codex.registration()):
        return "note", "not registered; `lcc setup codex` gives Codex recall and search"
    codex.require_sdk()
    if not shutil.which(str(server.get("command"))):
        return "FIX", f"`{server.get('command')}` cannot be found; run `lcc setup codex`"
    if not (server.get("required") and "deferred" in server.get("omit_tools_from", ())):
        return "FIX", "recall is not listed in the first request; run `lcc setup codex`"
    missing = codex.missing_variables(server)
    if missing:
        others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        return "FIX", f"Codex does not pass it {missing[0]}{others}; run `lcc setup codex`"
    return "ok", f"registered in {codex.config_path()}"


def _stash(host: Host) -> Verdict:
    stash = host.store.stash
    entries = stash.entries()
    if "://" not in stash.location:
        nearest = next(p for p in Path(stash.location, "blob").parents if p.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            return "FIX", f"{nearest} is not a writable folder; mend that, or set LCC_STASH_DIR"
    latest = host.store.ledger.passes(limit=_PASSES_SHOWN)
    recent: set[str] = set()
    for entry in latest:
        if entry.stash == stash.location and not entry.failed:
            recent.update(host.store.ledger.digests_of_pass(entry.id))
    if broken := recent - stash.get(recent).keys():
        return "FIX", f"{len(broken)} recent blobs are missing or damaged; run `lcc stash repair`"
    size = format_size(sum(entry.size for entry in entries))
    return "ok", f"{len(entries):,} blobs, {size}, in {stash.location}"


def _vocabulary(_host: Host) -> Verdict:
    try:
        vocabulary.load_encoding(vocabulary.cached_file())
    except ExactCountError as error:
        return "note", f"counts are approximate: {error}"
    return "ok", "cached, so counts are exact"


def _plugins(host: Host) -> Verdict:
    names = [(kind, name) for kind in GROUPS for name in host.plugins.names(kind)]
    for kind, name in names:
        host.plugins.load(kind, name)
    return "ok", f"all {len(names)} load"


def _settings(host: Host) -> Verdict:
    check_choice(host)
    if host.setting_faults:
        return "FIX", f"{'; '.join(host.setting_faults)}. The checks here use the default"
    installed = {name for kind in GROUPS for name in host.plugins.names(kind)}
    if unknown := host.settings.plugins.keys() - installed:
        return (
            "FIX",
            f"{config_file()} has settings for {', '.join(unknown)}, which is not installed",
        )
    return "ok", f"from {config_file()}" if config_file().exists() else "no config.toml"


_CHECKS: dict[str, Callable[[Host], Verdict]] = {
    "Claude Code": _claude_version,
    "Its plugin": _claude_plugin,
    "Codex": _codex_version,
    "Its MCP server": _codex_server,
    "Stash": _stash,
    "Vocabulary": _vocabulary,
    "lcc's plugins": _plugins,
    "Settings": _settings,  # last, since the others come across bad settings
}


def findings(host: Host) -> Iterator[Finding]:
    for subject, check in _CHECKS.items():
        try:
            state, text = check(host)
        except LccError as error:
            state, text = "FIX", str(error)
        yield Finding(state, subject, text)


def _described(entry: Pass) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.time))
    figures = f", {entry.tokens_before:,} → {entry.tokens_after:,} tokens ({entry.provider})"
    return f"{when}  {entry.via}: {entry.outcome}{figures * bool(entry.provider)}"


def last_passes(host: Host) -> list[str]:
    return list(map(_described, host.store.ledger.passes(limit=_PASSES_SHOWN)))
