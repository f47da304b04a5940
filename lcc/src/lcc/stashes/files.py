"""The file stash under the scheme `files://`. A bare path opens the same with no look-up."""

from __future__ import annotations

from lcc.plugin import FileStash, PluginInfo, hookimpl


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    return PluginInfo(api=1, summary="A folder with one file for each blob")


@hookimpl
def lcc_open_stash(location: str) -> FileStash:
    return FileStash(location.removeprefix("files://"))
