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

_MAX_AGE_NANOSECONDS = 30 * 86_400 * 10**9


def _folder(host: Host) -> Path:
    return host.settings.data_folder / "reports"


def _newest_first(host: Host) -> list[Path]:
    return sorted(_folder(host).glob("[0-9]*.json"), reverse=True)


def save_report(host: Host, report: PassReport) -> None:
    """Keep a report for `lcc explain`. A failure becomes a notice in it, as the pass is done."""
    now = time.time_ns()
    oldest_name = f"{now - _MAX_AGE_NANOSECONDS}.json"
    try:
        make_private_folder(_folder(host))
        write_whole(_folder(host) / f"{now}.json", dump_json(report), durable=False)
        for place, path in enumerate(_newest_first(host)):
            if place >= host.settings.keep_reports or path.name < oldest_name:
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
    # lcc 0.1 saved commands as they were.
    for decision in report.decisions:
        decision.target = mask_secrets(decision.target)
    return report


def load_report(path: Path) -> PassReport:
    try:
        return parse_report(json.loads(path.read_bytes()), str(path))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as a JSON report: {error}") from error


def latest_report(host: Host) -> PassReport:
    for path in _newest_first(host):
        return load_report(path)
    raise InputError("there is no report yet; compact first")


def latest_report_of(host: Host, session_id: str) -> PassReport:
    """The report of a session's last pass. Without an id there is none."""
    if session_id:
        for path in _newest_first(host):
            report = load_report(path)
            if report.session == session_id:
                return report
    raise InputError("there is no report of this session yet; compact first")
