import pytest

import sessions as s
from stash_state import TEXT, stashed


@pytest.fixture
def blob():
    return s.ids_in(stashed(TEXT))[0]
