"""Roundcube's own cmd_learn driver, run as the web user with the settings from config/."""

import json

import pytest

from support import manual
from support.sandbox import Sandbox
from support.traffic import letter

# Stands in for the webmail session: its settings, the user who is logged in, and the message.
PRESS_THE_BUTTON = r"""
class rcube {
    public $config, $user, $storage;
    static function get_instance() {
        $rcube = new rcube();
        return $rcube->config = $rcube->user = $rcube->storage = $rcube;
    }
    function get($name) {
        include '/etc/roundcube/plugins/markasjunk/config.inc.php';
        return ($config + ['temp_dir' => '/run/roundcube'])[$name] ?? null;
    }
    function get_user_name() { return $GLOBALS['argv'][2]; }
    function get_username($part) { return ''; }
    function get_raw_body($uid) { return stream_get_contents(STDIN); }
}
$driver = rcube::get_instance()->get('markasjunk_learning_driver');
require "/usr/share/roundcube/plugins/markasjunk/drivers/$driver.php";
$class = "markasjunk_$driver";
(new $class())->{$argv[1]}([1], 'INBOX', 'Junk');
"""


@pytest.fixture
def sandbox():
    with Sandbox("roundcube-plugins", "roundcube-sqlite3", "php-cli") as sandbox:
        sandbox.add_user("www-data")
        sandbox.shell("install -d -o www-data /run/roundcube")
        sandbox.shell("mkdir -p /usr/share/deciban; cp -r config/roundcube /usr/share/deciban")
        yield sandbox


def test_the_junk_button_teaches_under_the_users_name(sandbox, service):
    service.start()
    manual.follow(sandbox, "training.md", "Roundcube")
    php = sandbox.shell("ls /usr/bin/php[0-9]*").split()[-1]
    name = '-o\'brien "$(id)" %f; é@example.org'

    for label, counts in (("spam", {"spam": 1, "ham": 0}), ("ham", {"spam": 0, "ham": 1})):
        button = (php, "-n", "-r", PRESS_THE_BUTTON, "--", label, name)
        sandbox.run(*button, user="www-data", input=letter("spam"))
        assert service.counts() == counts

    lessons = map(json.loads, sandbox.shell("deciban lessons --json").splitlines())
    assert {(lesson["account"], lesson["user"]) for lesson in lessons} == {("www-data", name)}
