"""Check each part of an installation, and say how to fix what is wrong."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.clients import Finding, Status
from lcc._core.errors import ExactCountError, LccError
from lcc._core.events import Outcome
from lcc._core.stubs import format_size
from lcc._core.tokens import vocabulary
from lcc._plugins.clients import ask, load_clients, title_of
from lcc._plugins.configuration import config_file
from lcc._plugins.loading import GROUPS
from lcc._plugins.providers import check_choice

if TYPE_CHECKING:
    from lcc._core.clients import Services
    from lcc._stash.store import Store

LATEST_EVENTS = 5

Verdict = tuple[Status, str]


def examine(store: Store, services: Services) -> list[Finding]:
    """What each client finds, and then the host's own checks."""
    findings: list[Finding] = []
    for client in load_clients(store.host, []):  # `_check_plugins` reports one that does not load
        try:
            with client.blamed():
                findings += ask(store.host, client, "lcc_check_client", services=services) or ()
        except LccError as error:
            findings.append(Finding(Status.FIX, title_of(client), str(error)))
    checks = {
        "Stash": _check_stash,
        "Vocabulary": _check_vocabulary,
        "lcc's plugins": _check_plugins,
        "Settings": _check_settings,  # last, since the others come across bad settings
    }
    for subject, check in checks.items():
        try:
            status, text = check(store)
        except LccError as error:
            status, text = Status.FIX, str(error)
        findings.append(Finding(status, subject, text))
    return findings


def _check_stash(store: Store) -> Verdict:
    stash = store.stash
    entries = stash.entries()
    if "://" not in stash.location:
        folder = Path(stash.location)
        while not folder.exists():
            folder = folder.parent
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            return Status.FIX, f"{folder} is not a writable folder; fix that, or set LCC_STASH_DIR"
    recent: set[str] = set()
    for event in store.ledger.events(limit=LATEST_EVENTS):
        if event.stash == stash.location and event.outcome is not Outcome.STASH_FAILED:
            recent.update(store.ledger.digests_of(event))
    broken = len(recent - stash.get(recent).keys())
    if broken:
        return Status.FIX, f"{broken} recent blobs are missing or damaged; run `lcc stash repair`"
    size = format_size(sum(entry.size for entry in entries))
    return Status.OK, f"{len(entries):,} blobs, {size}, in {stash.location}"


def _check_vocabulary(_store: Store) -> Verdict:
    try:
        vocabulary.load_encoding(vocabulary.cached_file())
    except ExactCountError as error:
        return Status.NOTE, f"counts are approximate: {error}"
    return Status.OK, "cached, so counts are exact"


def _check_plugins(store: Store) -> Verdict:
    host = store.host
    count = 0
    for kind in GROUPS:
        for name in host.plugins.names(kind):
            host.settings_of(host.plugins.load(kind, name))
            count += 1
    return Status.OK, f"all {count} load"


def _check_settings(store: Store) -> Verdict:
    host = store.host
    check_choice(host)
    if host.setting_faults:
        return Status.FIX, f"{'; '.join(host.setting_faults)}. The checks here use the default"
    unknown = set(host.settings.plugins)
    for kind in GROUPS:
        unknown.difference_update(host.plugins.names(kind))
    if unknown:
        names = ", ".join(sorted(unknown))
        return Status.FIX, f"{config_file()} has settings for {names}, which is not installed"
    if config_file().exists():
        return Status.OK, f"from {config_file()}"
    return Status.OK, "no config.toml"
