"""A real S3-compatible server on loopback, with one bucket named `stash`."""

import json
import os
import random
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}
_GRPC_OFFSET = 10_000


def _free_ports():
    while True:
        ports = random.SystemRandom().sample(range(12_000, 20_000), 4)
        with suppress(OSError), ExitStack() as held:
            for port in (*ports, *(port + _GRPC_OFFSET for port in ports)):
                held.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return ports


class Seaweed:
    def __init__(self, folder):
        self._folder = folder

    def __enter__(self):
        self._folder.mkdir(exist_ok=True)
        access, secret = KEYS.values()
        identity = {"name": "test", "credentials": [{"accessKey": access, "secretKey": secret}]}
        config = self._folder / "s3.json"
        config.write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
        ports = dict(zip(("master", "volume", "filer", "s3"), _free_ports(), strict=True))
        self.url = f"http://127.0.0.1:{ports['s3']}"
        command = [os.environ["LCC_TEST_WEED"], "server", "-s3", f"-s3.config={config}"]
        command += [f"-dir={self._folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-volume.max=30"]
        command += ["-master.volumeSizeLimitMB=64", "-master.telemetry=false", "-s3.port.iceberg=0"]
        command += [f"-{name}.port={port}" for name, port in ports.items()]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)
        try:
            self._await_bucket()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _await_bucket(self):
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError

        keys = {name.lower(): value for name, value in KEYS.items()}
        client = boto3.client("s3", endpoint_url=self.url, region_name="us-east-1", **keys)
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and self._process.poll() is None:
            with suppress(BotoCoreError, ClientError):
                client.create_bucket(Bucket="stash")
            with suppress(BotoCoreError, ClientError):
                return client.put_object(Bucket="stash", Key="ready", Body=b"x" * 5000)
            time.sleep(0.2)
        raise AssertionError((self._folder / "log").read_text()[-2000:])

    def configure(self, monkeypatch):
        variables = {"AWS_ENDPOINT_URL": self.url, "AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in (KEYS | variables).items():
            monkeypatch.setenv(name, value)

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
