"""Symbolic links, which Windows allows only with a privilege."""

import os

import pytest


def symlink(target, link):
    """Make a link, or skip the test where this account cannot."""
    try:
        os.symlink(target, link, target_is_directory=os.path.isdir(target))
        os.readlink(link)
    except OSError:
        if os.name != "nt":
            raise
        pytest.skip("links need a privilege")
