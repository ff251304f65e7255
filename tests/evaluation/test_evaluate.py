import json
import os
import subprocess

import pytest

from support.daemon import DECIBAN
from support.letters import lessons, letter


def evaluate(*words, **options):
    command = [DECIBAN, "evaluate", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def write_index(folder, mail):
    (folder / "my mail").mkdir()
    for number, (_, raw) in enumerate(mail):
        (folder / "my mail" / str(number)).write_bytes(raw)
    lines = (f"{label} my mail/{number}\n" for number, (label, _) in enumerate(mail))
    (folder / "index").write_text("".join(lines))
    return folder / "index"


def scores_of(folder, *words):
    result = evaluate(*words, "--scores", folder / "scores")
    assert result.returncode == 0, result.stderr
    lines = map(str.split, (folder / "scores").read_text().splitlines())
    return [(label, float(score)) for label, score in lines]


@pytest.fixture
def index(tmp_path):
    return write_index(tmp_path, lessons(20))


@pytest.mark.parametrize("model", ["corrected", "bayes"])
def test_it_gives_the_daemons_scores(start, tmp_path, model):
    mail = lessons(60)
    # One taught again, and one relabelled.
    mail[70:70] = [mail[3], ("spam", mail[4][1])]
    daemon = start(model=model, prior=0.3)
    expected = [(label, daemon.learn(label, raw)["before_db"]) for label, raw in mail]
    index = write_index(tmp_path, mail)
    assert scores_of(tmp_path, index, "--model", model, "--prior", 0.3) == [
        (label, pytest.approx(db, abs=1e-9)) for label, db in expected
    ]


def test_it_leaves_nothing_behind(index, tmp_path):
    before, home = set(tmp_path.rglob("*")), {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    output = evaluate(index, cwd=tmp_path, env=os.environ | home).stdout
    assert "(1-ROCA)%" in output and "Ham flagged" in output and "Spam foretold" in output
    assert set(tmp_path.rglob("*")) == before


def test_feedback_on_errors_teaches_only_what_was_wrong_or_unsure(index, tmp_path):
    scores = scores_of(tmp_path, index, "--feedback", "errors")
    taught = json.loads(evaluate(index, "--feedback", "errors", "--json").stdout)["lessons"]
    assert taught == {
        "spam": sum(round(db, 1) < 20 for label, db in scores if label == "spam"),
        "ham": sum(round(db, 1) >= -5 for label, db in scores if label == "ham"),
    }
    assert taught["ham"] < 20


def test_users_teach_little_and_late_and_by_their_seed(tmp_path):
    index = write_index(tmp_path, lessons(250))
    scores = scores_of(tmp_path, index, "--feedback", "users", "--seed", 1)
    assert {db for _, db in scores[:21]} == {0}
    assert scores != scores_of(tmp_path, index, "--feedback", "users")
    reply = json.loads(evaluate(index, "--feedback", "users", "--seed", 1, "--json").stdout)
    assert 10 < reply["lessons"]["ham"] < 45 and 0 < reply["lessons"]["spam"] < 45
    # The figures are those of the second half.
    assert reply["errors"] == [
        {
            "threshold_db": limit,
            "ham_flagged": sum(c == "ham" and round(db, 1) >= limit for c, db in scores[250:]),
            "spam_missed": sum(c == "spam" and round(db, 1) < limit for c, db in scores[250:]),
        }
        for limit in (-5, 10, 15, 20, 30)
    ]
    assert "--feedback users" in evaluate(index, "--seed", 1).stderr


def test_the_flagged_ham_is_named(tmp_path):
    index = write_index(tmp_path, [*lessons(30), ("ham", letter("spam", 99))])
    named = evaluate(index, "--flagged").stdout.partition("Flagged ham:")[2]
    assert named.strip().endswith("my mail/60")


def test_lessons_expire_as_in_the_daemon(index, tmp_path):
    (tmp_path / "deciban.toml").write_text("max_lessons = 10\n")
    reply = json.loads(evaluate(index, "--config", tmp_path / "deciban.toml", "--json").stdout)
    assert min(reply["lessons"].values()) >= 4 and sum(reply["lessons"].values()) <= 10


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n# My mail\n" + text.replace("\n", " \n\n").rstrip(),
        lambda text: text.replace("spam ", " SPAM\t").replace("ham ", "Ham  "),
    ],
)
def test_an_index_as_people_save_it(index, tmp_path, save):
    clean = scores_of(tmp_path, index)
    index.write_bytes(save(index.read_text()).encode())
    assert scores_of(tmp_path, index) == clean


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"ham my mail/0\njunk my mail/1\n", "line 2: write `spam PATH`"),
        (b"spam\n", "line 1: write `spam PATH`"),
        (b"spam lost\n", "line 1: there is no file"),
        (b"spam a\0b\n", "line 1: there is no file"),
        ("ham my mail/0".encode("utf-16"), "not UTF-8"),
        (b"ham my mail/0\n", "both spam and ham"),
        (b"", "both spam and ham"),
    ],
)
def test_a_bad_index_is_explained(index, content, complaint):
    index.write_bytes(content)
    result = evaluate(index)
    assert result.returncode == 1 and complaint in result.stderr


def test_a_maildir_and_an_mbox_are_merged_by_arrival(tmp_path):
    def arrived(label, day):
        received = f"Received: by mx.example.org; {day} Jan 2021 10:00:00 +0000\n"
        return f"{received}Date: 1 Jan 1999 10:00:00 +0000\n".encode() + letter(label, day)

    (tmp_path / "cur").mkdir()
    for day in (2, 3, 10):
        (tmp_path / "cur" / str(day)).write_bytes(arrived("ham", day))
    spam = [arrived("spam", 1), arrived("spam", 4), letter("spam", 99), arrived("spam", 11)]
    (tmp_path / "junk").write_bytes(
        b"".join(b"From x Sat Jan  2 10:00:00 2021\n" + m for m in spam)
    )
    scores = scores_of(tmp_path, "--ham", tmp_path, "--spam", tmp_path / "junk")
    assert [label for label, _ in scores] == ["spam", "ham", "ham", "spam", "spam", "ham", "spam"]


def test_spam_inside_the_folder_of_ham_is_not_ham(tmp_path):
    for name, label in (("mail/a", "ham"), ("mail/b", "ham"), ("mail/Junk/c", "spam")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(letter(label, name))
    scores = scores_of(tmp_path, "--ham", tmp_path / "mail", "--spam", tmp_path / "mail/Junk")
    assert sorted(label for label, _ in scores) == ["ham", "ham", "spam"]


def test_the_report_is_one_file(index, tmp_path):
    for name in ("report.html", "report.PNG"):
        assert evaluate(index, "--report", tmp_path / name).returncode == 0
    assert (tmp_path / "report.PNG").read_bytes().startswith(b"\x89PNG")
    page = (tmp_path / "report.html").read_text()
    assert all(title in page for title in ("ROC curve", "Learning curve", "Scores", "Reliability"))
    assert 'href="http' not in page and "src=" not in page


def test_outputs_are_checked_before_the_run(index, tmp_path):
    assert "must end in" in evaluate(index, "--report", tmp_path / "report.doc").stderr
    assert "cannot write" in evaluate(index, "--scores", tmp_path / "no" / "scores").stderr
    assert "is the index" in evaluate(index, "--scores", index).stderr
    assert "both --ham and --spam" in evaluate("--ham", tmp_path).stderr
