import pytest

from support.letters import lessons
from support.post import AUTHSERV_ID
from support.site import Mail, Site


@pytest.fixture
def site():
    """In memory, and taught by its admin."""
    site = Site()
    for label, raw in lessons(60):
        site.teach(Mail(raw), label == "spam")
    return site


@pytest.fixture
def host(start):
    """A daemon that trusts DKIM results, and is taught by its admin."""
    daemon = start(authserv_ids=[AUTHSERV_ID], workers=1)
    daemon.learn_all(lessons(60))
    return daemon
