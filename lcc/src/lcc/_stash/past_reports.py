"""The reports of past passes: private files, of which only the latest are kept."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING

from lcc._core.errors import InputError
from lcc._core.files import make_private_folder, write_whole
from lcc._core.jsontext import dump_json
from lcc._core.masking import mask_secrets
from lcc._core.reports.passes import SCHEMA, PassReport

if TYPE_CHECKING:
    from lcc._plugins.host import Host

MAX_AGE_DAYS = 30


def _saved(host: Host) -> list[Path]:
    return sorted((host.settings.data_folder / "reports").glob("[0-9]*.json"), reverse=True)


def save_report(host: Host, report: PassReport) -> None:
    """A failure here becomes a notice: the pass itself is done."""
    folder = host.settings.data_folder / "reports"
    oldest = f"{time.time_ns() - MAX_AGE_DAYS * 86_400 * 10**9}.json"
    try:
        make_private_folder(folder)
        write_whole(folder / f"{time.time_ns()}.json", dump_json(report), durable=False)
        for place, path in enumerate(_saved(host)):
            if place >= host.settings.keep_reports or path.name < oldest:
                path.unlink(missing_ok=True)
    except OSError as error:
        report.notices += (f"the report was not kept for `lcc explain`: {error}",)


def parse_report(data: object, name: str) -> PassReport:
    import msgspec

    if not isinstance(data, dict) or data.get("schema") != SCHEMA:
        raise InputError(f"{name} is not a report of the form {SCHEMA}")
    try:
        report = msgspec.convert(data, PassReport)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is a damaged report: {error}") from error
    # Earlier versions saved commands as they were.
    for decision in report.decisions:
        decision.target = mask_secrets(decision.target)
    return report


def load_report(path: Path) -> PassReport:
    try:
        return parse_report(json.loads(path.read_bytes()), str(path))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as a JSON report: {error}") from error


def latest_report(host: Host, session: str = "") -> PassReport:
    """That of the last pass, or of the last pass of one session."""
    for report in map(load_report, _saved(host)):
        if session in ("", report.session):
            return report
    raise InputError(f"there is no report{' of this session' * bool(session)} yet; compact first")
