import os

import pytest

from harness.guest import why_no_guest


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if reason := why_no_guest():
        if os.environ.get("CI", "").lower() in {"true", "1"}:
            pytest.fail(f"guest tests never skip in CI: {reason}", pytrace=False)
        pytest.skip(f"no guest can boot: {reason}")
