"""Help for testing plugins. Subclass a contract in a pytest module, and set its `name`."""

from lcc.testing._builder import TranscriptBuilder
from lcc.testing._client_contract import ClientContract
from lcc.testing._contracts import (
    ProviderContract,
    ReaderContract,
    ReporterContract,
    StashContract,
)
from lcc.testing._memory import MemoryStash

__all__ = [
    "ClientContract",
    "MemoryStash",
    "ProviderContract",
    "ReaderContract",
    "ReporterContract",
    "StashContract",
    "TranscriptBuilder",
]
