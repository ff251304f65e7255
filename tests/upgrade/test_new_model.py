"""No message passes unjudged because the model has changed."""

from deciban.client.mta import present_message
from support.daemon import patched, wait_for
from support.letters import letter

SPAM = letter("spam", 999)
NEW_TOKENS = (
    "from deciban.core.model.registry import MODELS; type(MODELS['corrected']).version += 1"
)
UNTIL_MENDED = """
import os, sys
from deciban.core.classifier import Classifier
from deciban.daemon import trainer_process
from deciban.training import staleness
trainer_process._START_SECONDS, staleness._AFTER_FAILURE_SECONDS = 0.5, 0.1
def rebuild(*arguments, real=Classifier.rebuild):
    while not os.path.exists(sys.argv[-1] + ".mended"):
        {}
    yield from real(*arguments)
Classifier.rebuild = rebuild
"""


def restart(daemon, code, **settings):
    daemon.stop()
    daemon.configure(**settings)
    daemon.command = patched(code)
    daemon.start()


def mend(daemon):
    daemon.config.with_suffix(".toml.mended").touch()
    wait_for(lambda: daemon.status()["rebuild"] == "not needed")


def test_mail_is_deferred_while_a_long_rebuild_runs(trained):
    restart(trained, NEW_TOKENS + UNTIL_MENDED.format("yield"))
    assert present_message(trained.address, SPAM).action == "tempfail"
    assert trained.ask("SCORE", payload=SPAM)["code"] == "unavailable"
    trained.learn("spam", letter("spam", 1000))
    assert present_message(trained.address, SPAM).action == "tempfail"
    mend(trained)
    assert trained.probe(SPAM)["X-Spam-Flag"] == "YES"
    assert trained.status()["lessons"] == {"spam": 41, "ham": 40}


def test_a_rebuild_that_fails_says_so_everywhere_and_is_tried_again(trained):
    restart(trained, NEW_TOKENS + UNTIL_MENDED.format("1 / 0"))
    assert present_message(trained.address, SPAM).action == "tempfail"
    assert "the rebuild failed" in trained.log()
    assert "the rebuild failed" in trained.run("status").stdout
    assert trained.metric("deciban_errors_total", kind="rebuild") >= 1
    assert trained.metric("deciban_model_ready") == 0
    mend(trained)
    assert trained.probe(SPAM)["X-Spam-Flag"] == "YES"
    assert trained.metric("deciban_model_ready") == 1


def test_the_old_model_scores_until_the_one_in_the_settings_is_built(trained):
    before = trained.probe(SPAM)
    restart(trained, UNTIL_MENDED.format("yield"), model="bayes")
    assert trained.probe(SPAM) == before
    mend(trained)
    assert trained.probe(SPAM)["X-Spam-Score"] != before["X-Spam-Score"]
