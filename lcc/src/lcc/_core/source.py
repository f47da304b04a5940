"""What there is to read: a session of a client, a file, or bytes."""

from __future__ import annotations

import io
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


@dataclass(frozen=True, slots=True)
class Session:
    """A reference to one conversation that a client keeps."""

    client: str
    """The name of the client's plugin."""
    id: str
    path: Path | None = None
    """Its own file. A session in a database has none."""
    modified: float = 0
    """When it last changed, in seconds since the epoch. Only needed where there is no `path`."""

    @property
    def reference(self) -> str:
        """How the user and the ledger name it: by its file, or as `CLIENT:ID`."""
        return str(self.path) if self.path else f"{self.client}:{self.id}"


@dataclass(frozen=True, slots=True)
class Source:
    path: Path | None = None
    data: bytes | None = None
    appended: bytes = b""
    """Read as if they stood at the end of the file, to check a checkpoint before it is written."""
    sealed: bool = False
    """A model supplied it, so nothing that it says may make a plugin open another file."""
    session: Session | None = None
    """The session that a client exported as `data`."""

    @property
    def name(self) -> str:
        """What to call it in a message."""
        if self.session:
            return self.session.reference
        return str(self.path or "the input")

    @property
    def reference(self) -> str:
        """How to find it again from any folder. Empty for bare bytes."""
        if self.session:
            return self.session.reference
        return str(self.path.resolve()) if self.path else ""

    def open(self) -> BinaryIO:
        """Open it for reading. A `.zst` file is unpacked on the way, so seek forwards only."""
        if self.data is not None or not self.path:
            return io.BytesIO(self.data or b"")
        file = self.path.open("rb")
        if self.path.suffix == ".zst":
            file = io.BufferedReader(_Unpacked(file))
        if self.appended:
            file = io.BufferedReader(_Extended(file, self.appended))
        return file

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class _Extended(io.RawIOBase):
    """A file followed by more bytes."""

    def __init__(self, file: BinaryIO, appended: bytes) -> None:
        self._file = file
        self._appended = memoryview(appended)
        self._file_size = file.seek(0, io.SEEK_END)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset += self._position
        elif whence == io.SEEK_END:
            offset += self._file_size + len(self._appended)
        self._position = offset
        return offset

    def readinto(self, buffer: WriteableBuffer) -> int:
        target = memoryview(buffer)
        chunk: bytes | memoryview
        if self._position < self._file_size:
            self._file.seek(self._position)
            chunk = self._file.read(min(len(target), self._file_size - self._position))
        else:
            start = self._position - self._file_size
            chunk = self._appended[start : start + len(target)]
        target[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)

    def close(self) -> None:
        self._file.close()
        super().close()


class _Unpacked(io.RawIOBase):
    """A Zstandard file's content. Damage is an `OSError`, like any other failure to read."""

    def __init__(self, file: BinaryIO) -> None:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        self._file = file
        self._content = zstd.ZstdFile(file)
        self._damage = (zstd.ZstdError, EOFError)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._content.seek(offset, whence)

    def readinto(self, buffer: WriteableBuffer) -> int:
        try:
            return self._content.readinto(cast(bytearray, buffer))
        except self._damage as error:
            raise OSError(0, f"its compression is damaged ({error})") from error

    def close(self) -> None:
        self._content.close()
        self._file.close()
        super().close()
