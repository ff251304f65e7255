"""The daemon's settings. config/deciban.toml describes each."""

from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from deciban.addresses import DEFAULT_CONTROL, DEFAULT_MILTER, host_and_port, milter_address
from deciban.core.model.prior import PriorSetting
from deciban.core.policy import Decibels, Policy, Thresholds
from deciban.errors import ConfigError

DEFAULT_STATE_DIR = "/var/lib/deciban"

NEED_RESTART = (
    *("state_dir", "milter", "milter_group", "spamd", "control", "metrics", "workers", "model"),
    *("redis", "redis_password_file", "redis_stream", "redis_max_entries"),
)

Positive = Annotated[int, Meta(ge=1)]
Duration = Annotated[float, Meta(ge=0, le=1e6)]


class Settings(Struct, frozen=True):
    state_dir: Annotated[str, Meta(min_length=1)] = DEFAULT_STATE_DIR
    milter: str = DEFAULT_MILTER
    milter_group: str = ""
    spamd: str = "off"
    control: str = ""
    spool_dir: Annotated[str, Meta(min_length=1)] = "/var/spool/deciban"
    metrics: str = "127.0.0.1:9894"
    workers: Annotated[int, Meta(ge=1, le=64)] = 2
    admin_group: str = "deciban-admin"
    trainer_group: str = "deciban-train"
    user_lessons_per_day: Positive = 500
    account_lessons_per_day: Positive = 10_000
    model: Literal["corrected", "bayes"] = "corrected"
    prior: PriorSetting = "traffic"
    unsure_db: Decibels = -5.0
    spam_db: Decibels = 20.0
    quarantine_db: Decibels | Literal["off"] = "off"
    reject_db: Decibels | Literal["off"] = "off"
    thresholds: dict[str, Thresholds] = {}
    header_prefix: Annotated[str, Meta(pattern=r"\A[A-Za-z][A-Za-z0-9-]{0,60}-\Z")] = "X-Spam-"
    trusted_networks: tuple[str, ...] = ("127.0.0.0/8", "::1/128")
    relay_networks: tuple[str, ...] = ()
    authserv_ids: tuple[str, ...] = ()
    remember_correspondents: bool = True
    learn_from_replies: bool = True
    history_days: Duration = 7
    history_mb: Positive = 1000
    max_lessons: Annotated[int, Meta(ge=2)] = 200_000
    max_lesson_days: Duration = 0
    keep_recent_hours: Duration = 0
    keep_recent_mb: Positive = 1000
    compact_hours: Duration = 24
    keep_backups: Positive = 7
    keep_backup_days: Duration = 30
    redis: str = ""
    redis_password_file: str = ""
    redis_stream: Annotated[str, Meta(min_length=1)] = "deciban"
    redis_max_entries: Annotated[int, Meta(ge=100)] = 10_000

    @property
    def state(self) -> Path:
        return Path(self.state_dir)

    @property
    def control_path(self) -> str:
        if self.control:
            return self.control
        if self.state_dir == DEFAULT_STATE_DIR:
            return DEFAULT_CONTROL
        return str(self.state / "control.sock")

    @property
    def history_hours(self) -> float:
        """Text that is kept needs its message in the history."""
        return max(24 * self.history_days, self.keep_recent_hours)

    def policy(self) -> Policy:
        return Policy(
            unsure_db=self.unsure_db,
            spam_db=self.spam_db,
            quarantine_db=None if self.quarantine_db == "off" else self.quarantine_db,
            reject_db=None if self.reject_db == "off" else self.reject_db,
            header_prefix=self.header_prefix,
            prior_is_estimated=self.prior == "traffic",
            thresholds=self.thresholds,
        )

    def validate(self) -> None:
        """Checks what the types cannot."""
        name = "milter"
        try:
            milter_address(self.milter)
            name = "spamd"
            if self.spamd != "off":
                milter_address(self.spamd)
            name = "metrics"
            if self.metrics != "off":
                host_and_port(self.metrics)
            for name in ("trusted_networks", "relay_networks"):
                for network in getattr(self, name):
                    ip_network(network)
        except ConfigError as error:
            raise ConfigError(f"{name}: {error}") from None
        except ValueError as error:
            raise ConfigError(f'{name}: {error}; write networks like "192.0.2.0/24"') from None
        if self.unsure_db > self.spam_db:
            raise ConfigError(f"unsure_db is above spam_db; lower it to {self.spam_db} or less")
        for name in ("quarantine_db", "reject_db"):
            threshold = getattr(self, name)
            if threshold != "off" and threshold < self.spam_db:
                raise ConfigError(
                    f"{name} is below spam_db, so it would stop mail that is not called spam; "
                    f"raise it to {self.spam_db} or more, or lower spam_db"
                )
