"""Repeat `lcc setup codex` once after an upgrade that has changed what it registers."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from lcc import LccError
from lcc_transcripts.codex.config import open_config, open_hooks_file, registration_in
from lcc_transcripts.codex.setup import install, is_up_to_date, is_written_by_setup

if TYPE_CHECKING:
    from lcc.plugin import Services


def follow_upgrade(services: Services) -> None:
    """Leave alone an entry that the user wrote or that runs another lcc, and a read-only file."""
    try:
        config = open_config()
        if not is_written_by_setup(registration_in(config), services) or is_up_to_date(services):
            return
    except (LccError, OSError):
        return  # another client may have started this server, and `lcc doctor` says what is wrong
    for file in (config, open_hooks_file()):
        if file.path.exists() and not os.access(file.path, os.W_OK):
            return
    list(install(services))
