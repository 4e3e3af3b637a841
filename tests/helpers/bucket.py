"""A real S3-compatible server on loopback: rclone, serving each folder of a folder as a bucket."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

KEY, SECRET = "AKIAONLYFORTHESETESTS", "secret0only0for0these0tests"


@contextmanager
def s3_server(folder):
    """Yields the environment in which a client finds it."""
    pytest.importorskip("s3fs")
    if not shutil.which("rclone"):
        pytest.skip("needs rclone: run scripts/install-runtimes")
    folder.mkdir()
    command = ["rclone", "serve", "s3", folder, "--addr", "127.0.0.1:0", "--config", ""]
    command += ["--auth-key", f"{KEY},{SECRET}", "--dir-cache-time", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            addresses = (re.search(r"http://127[\d.]+:\d+", line) for line in server.stderr)
            yield {
                "AWS_ENDPOINT_URL": next(filter(None, addresses))[0],
                "AWS_ACCESS_KEY_ID": KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET,
                "AWS_EC2_METADATA_DISABLED": "true",
                "NO_PROXY": "127.0.0.1",
            }
        finally:
            server.kill()
