"""Makes the redis-py client that the settings describe."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from redis import InvalidResponse
from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from deciban.addresses import host_and_port
from deciban.errors import ConfigError
from deciban.settings import Settings

_SENTINEL = "+sentinel"
_CONNECT_SECONDS = 3
# This limits a whole reply, so it must let the largest message cross a slow link. The reports,
# which are small and have a shorter limit, show a server that hangs.
_REPLY_SECONDS = 120


def redis_client(settings: Settings) -> Redis:
    """Connects only when it is first used."""
    options: dict[str, Any] = {
        "socket_timeout": _REPLY_SECONDS,
        "socket_connect_timeout": _CONNECT_SECONDS,
        # The replicator tries again itself, and reports the outage meanwhile.
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    if settings.redis_password_file:
        options["password"] = _password(Path(settings.redis_password_file))
    try:
        if urlsplit(settings.redis.replace("[", "").replace("]", "")).scheme.endswith(_SENTINEL):
            return _through_sentinels(settings.redis, options)
        client: Redis = Redis.from_url(settings.redis, **options)
        # Unknown options in the URL would otherwise fail at each attempt to connect.
        client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, ConfigError) as error:
        # Not the URL itself, which may hold a password.
        raise ConfigError(
            f"redis: {error}; write redis://HOST:PORT/DB, rediss://... for TLS, "
            "or redis+sentinel://HOST:PORT,HOST:PORT/SERVICE"
        ) from None
    return client


def cause_of(error: BaseException) -> str:
    """The error's text, without the commands or replies that it may quote, which hold mail."""
    if isinstance(error, InvalidResponse):
        return "its reply is not in the Redis protocol"
    if isinstance(error, TimeoutError):
        return "it does not answer"
    return str(error).partition(", with args")[0]


def _through_sentinels(url: str, options: dict[str, Any]) -> Redis:
    scheme, _, rest = url.partition("://")
    rest, _, query = rest.partition("?")
    location, _, path = rest.partition("/")
    login, at, hosts = location.rpartition("@")
    service, _, database = path.partition("/")
    if not service:
        raise ValueError("the name of the service is missing")
    # redis-py reads all but the hosts, as it would for a single server.
    single = f"{scheme.removesuffix(_SENTINEL)}://{login}{at}/{database}?{query}"
    options = {**options, **parse_url(single)}
    options["ssl"] = options.pop("connection_class", None) is not None
    of_sentinels = {name: value for name, value in options.items() if name != "db"}
    of_sentinels["socket_timeout"] = options["socket_connect_timeout"]
    if options.pop("sentinel_auth", "no") != "yes":
        of_sentinels.update(username=None, password=None)
    of_sentinels.pop("sentinel_auth", None)
    addresses = [host_and_port(host) for host in hosts.split(",")]
    sentinel = Sentinel(addresses, sentinel_kwargs=of_sentinels)
    client: Redis = sentinel.master_for(service, **options)
    return client


def _password(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"redis_password_file: cannot read {file}: {error}") from None
