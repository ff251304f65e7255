import pytest

from support import dovecot, manual
from support.postfix import Postfix
from support.sandbox import Sandbox
from support.service import Service


@pytest.fixture
def sandbox():
    with Sandbox("postfix", *dovecot.PACKAGES) as sandbox:
        yield sandbox


@pytest.fixture
def service(sandbox):
    """Installed, but not started."""
    return Service(sandbox)


@pytest.fixture
def postfix(sandbox):
    """Connected to deciban as the manual says."""
    postfix = Postfix(sandbox)
    manual.follow(sandbox, "install.md", "Connect Postfix")
    postfix.restart()
    return postfix
