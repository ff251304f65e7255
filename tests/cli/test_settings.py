import re
import subprocess
import tomllib

import pytest

from deciban.config_file import load_settings
from deciban.errors import ConfigError
from deciban.settings import NEED_RESTART, Settings
from support.corpora import ROOT
from support.daemon import DECIBAN

EXAMPLE = (ROOT / "config" / "deciban.toml").read_text()


@pytest.fixture
def load(tmp_path):
    def load_text(content, **flags):
        file = tmp_path / "deciban.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(file, flags)

    return load_text


def test_the_example_lists_every_setting_with_its_default(load):
    uncommented = re.sub(r"(?m)^#(?=\w+ = )", "", EXAMPLE)
    assert set(tomllib.loads(uncommented)) == set(Settings.__struct_fields__)
    assert load(uncommented) == load(EXAMPLE) == Settings()
    assert set(re.findall(r"\(restart\)\n#(\w+) = ", EXAMPLE)) == set(NEED_RESTART)


@pytest.mark.parametrize(
    "saved",
    [
        'model = "bayes"\r\n\r\nspam_db = 30\r\n',
        '\ufeffmodel = "bayes"\nspam_db = 30.0',
        'MODEL = "Bayes"\n\n\n  Spam-DB = "30"  # quoted\n',
    ],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved) == Settings(model="bayes", spam_db=30)


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("spam_bd = 1", "unknown setting 'spam_bd'; did you mean spam_db"),
        ("[milter]\nport = 1", "milter cannot be"),
        ("workers = 0", "workers cannot be 0: .*>= 1"),
        ("workers = true", "workers cannot be True"),
        ("spam_db = nan", "spam_db cannot be nan"),
        ("prior = 1.0", "prior cannot be 1.0: write a number between 0 and 1"),
        ('reject_db = "never"', 'reject_db cannot be .* or "off"'),
        ("reject_db = 5", "reject_db is below spam_db"),
        ("unsure_db = 50", "unsure_db is above spam_db"),
        ('milter = "inet:8894@localhost"', "milter: .* HOST:PORT"),
        ('metrics = "9894"', "metrics: .* HOST:PORT"),
        ('trusted_networks = ["10.0.0.1/8"]', "trusted_networks: .*host bits"),
        ('trusted_networks = "10.0.0.0/8"', "trusted_networks .* a list"),
        ('header_prefix = "X: y\\n-"', "header_prefix cannot be"),
        ("workers = 1\nWorkers = 2", "workers is set twice"),
        ("model = bayes", "line 1"),
        ("workers = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_setting_is_named_with_its_mend(load, saved, words):
    with pytest.raises(ConfigError, match=words):
        load(saved)


def test_options_win_and_paths_start_at_the_file(load, tmp_path):
    settings = load('prior = 0.1\nworkers = 7\nstate_dir = "here"', prior="0.25", workers=None)
    assert (settings.prior, settings.workers) == (0.25, 7)
    assert settings.control_path == str(tmp_path / "here" / "control.sock")


def test_start_up_stops_at_a_wrong_setting(tmp_path):
    command = [DECIBAN, "serve", "--state-dir", tmp_path / "state", "--model", "magic"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 78 and "model cannot be 'magic'" in result.stderr
    assert not (tmp_path / "state").exists()
