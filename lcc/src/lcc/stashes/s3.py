"""S3-compatible storage: one object for each blob, named by its SHA-256 under a prefix."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from lcc import InputError
from lcc.plugin import PluginInfo, PluginSettings, StashEntry, hookimpl

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")

_REQUESTS_AT_ONCE = 16


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Raise boto3's errors as `OSError`, which is what the host expects of a stash."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from error


def _resolves_to_amazon() -> bool:
    """Whether requests would go to Amazon's own endpoint.

    It asks an S3 client without credentials, since even looking for those may connect somewhere.
    """
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    client = boto3.Session().client("s3", config=Config(signature_version=UNSIGNED))
    return ".amazonaws." in client.meta.endpoint_url


class S3Stash:
    shared = True

    def __init__(self, bucket: str, prefix: str, *, require_endpoint: bool = False) -> None:
        self._require_endpoint = require_endpoint
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self.location = f"s3://{bucket}/{prefix}".rstrip("/")

    @cached_property
    def _client(self) -> S3Client:
        import boto3
        from botocore.config import Config

        if self._require_endpoint and _resolves_to_amazon():
            raise OSError(
                "no S3 endpoint is set, and Amazon's may not be the one that your shell uses. "
                "Under a client, run `lcc setup` for it and start it again; "
                "elsewhere, set AWS_ENDPOINT_URL_S3 or turn require_endpoint off"
            )
        config = Config(
            max_pool_connections=_REQUESTS_AT_ONCE,
            connect_timeout=5,
            read_timeout=20,
            retries={"mode": "standard", "total_max_attempts": 3},
            # Not every compatible server knows the newer checksums; all know MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return boto3.Session().client("s3", config=config)

    def _in_parallel(self, request: Callable[[str], T], names: Collection[str]) -> list[T]:
        """Make a request for each name, and return the answers in the order of the names."""
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            with _as_os_error():
                _ = self._client  # made once, before the threads
                return list(pool.map(request, names))
        finally:
            pool.shutdown(cancel_futures=True)

    def put(self, blobs: Mapping[str, bytes]) -> None:
        def upload(digest: str) -> None:
            key = self._prefix + digest
            data = blobs[digest]
            # Without a checksum, some servers store an upload that was cut short.
            md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
            self._client.put_object(Bucket=self._bucket, Key=key, Body=data, ContentMD5=md5)

        self._in_parallel(upload, blobs)

    def get(self, digests: Collection[str]) -> dict[str, bytes]:
        def download(digest: str) -> bytes | None:
            try:
                response = self._client.get_object(Bucket=self._bucket, Key=self._prefix + digest)
            except self._client.exceptions.NoSuchKey:
                return None
            return response["Body"].read()

        blobs = {}
        for digest, data in zip(digests, self._in_parallel(download, digests), strict=True):
            if data is not None:
                blobs[digest] = data
        return blobs

    def _list(self, digest_prefix: str) -> list[StashEntry]:
        """Return the blobs whose digests start so. Other objects in the bucket are passed over."""
        paginator = self._client.get_paginator("list_objects_v2")
        entries = []
        for page in paginator.paginate(Bucket=self._bucket, Prefix=self._prefix + digest_prefix):
            for item in page.get("Contents", ()):
                name = item["Key"].removeprefix(self._prefix)
                if re.fullmatch("[0-9a-f]{64}", name):
                    entries.append(StashEntry(name, item["Size"], item["LastModified"].timestamp()))
        return entries

    def match(self, prefixes: Collection[str]) -> list[str]:
        digests = []
        for entries in self._in_parallel(self._list, prefixes):
            for entry in entries:
                digests.append(entry.digest)
        return digests

    def entries(self) -> list[StashEntry]:
        with _as_os_error():
            return self._list("")

    def delete(self, digests: Collection[str]) -> None:
        def remove(digest: str) -> None:
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + digest)

        self._in_parallel(remove, digests)


@hookimpl
def lcc_describe_plugin() -> PluginInfo:
    missing = "" if find_spec("boto3") else "S3 needs boto3; install lcc with its extra 's3'"
    return PluginInfo(
        api=1,
        summary="An S3-compatible bucket",
        remote=True,
        unavailable=missing,
        settings={"require_endpoint": False},
    )


@hookimpl
def lcc_open_stash(location: str, settings: PluginSettings) -> S3Stash:
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    if not bucket:
        raise InputError(f"write s3://BUCKET or s3://BUCKET/PREFIX, not {location}")
    return S3Stash(bucket, prefix.strip("/"), require_endpoint=bool(settings["require_endpoint"]))
