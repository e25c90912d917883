"""Test your own data files with pytest.

def test_my_rows(assert_valid_rows):
    assert_valid_rows("data/rows.jsonl")
"""

from collections.abc import Callable

import pytest

from droidcall.validators.rows import assert_valid


@pytest.fixture
def assert_valid_rows() -> Callable[..., None]:
    """Fail the test, naming rows and causes, unless a file, folder or Dataset is valid."""
    return assert_valid
