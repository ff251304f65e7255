"""The backups in the state folder: their names, and which of them stay."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from deciban.files import PARTIAL_SUFFIX

_FOLDER = "backups"
_TIME = "%Y%m%dT%H%M%S.%fZ"
_DAY_SECONDS = 86_400


def new_backup_path(state: Path, kind: str) -> Path:
    (state / _FOLDER).mkdir(0o700, exist_ok=True)
    return state / _FOLDER / f"{kind}-{datetime.now(UTC):{_TIME}}.backup"


def prune_by_count(newest: Path, most: int) -> None:
    """Each kind is pruned apart, so none pushes out another."""
    kind, now = newest.name.rpartition("-")[0], _made(newest)
    others = set(newest.parent.glob(f"{kind}-*.backup")) - {newest}
    # One that was made under a wrong clock goes first, or it would outlast every real one.
    ranked = sorted(others, key=lambda path: (_made(path) <= now, path.name), reverse=True)
    for old in ranked[most - 1 :]:
        old.unlink()


def prune_by_age(state: Path, days: float, now: float) -> None:
    """What a rollback or an expiry took out of force does not stay on disk for ever."""
    for path in (state / _FOLDER).glob("before-*.backup"):
        if days and min(_made(path), path.stat().st_mtime) < now - days * _DAY_SECONDS:
            path.unlink()


def remove_unfinished_backups(state: Path) -> None:
    for partial in (state / _FOLDER).glob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink()


def _made(path: Path) -> float:
    with suppress(ValueError):
        made = datetime.strptime(path.stem.rpartition("-")[2], _TIME)
        return made.replace(tzinfo=UTC).timestamp()
    return path.stat().st_mtime
