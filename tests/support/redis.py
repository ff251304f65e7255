"""Private Redis servers and Sentinels on loopback."""

import subprocess
from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from support.daemon import free_port, wait_for
from support.packages import unpack


class RedisServer:
    """Keeps nothing on disk, so it comes back empty. `lines` are added to its configuration."""

    def __init__(self, folder, *lines, sentinel=False, password=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir(parents=True)
        own = ["--sentinel"] if sentinel else ["--save", "", "--repl-diskless-sync-delay", "0"]
        self.arguments = [self.folder / "redis.conf", *own]
        lines += (f"requirepass {password}",) if password else ()
        self.arguments[0].write_text("\n".join([f"port {self.port}", "bind 127.0.0.1", *lines, ""]))
        self.client = redis.Redis(
            "127.0.0.1", self.port, password=password, protocol=2, retry=Retry(NoBackoff(), 0)
        )

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        packages = unpack("redis-server")
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [packages.program("redis-server"), *self.arguments],
                cwd=self.folder,
                env=packages.environment(),
                stdout=log,
                stderr=log,
            )
        wait_for(self._answers)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(redis.ConnectionError):
            return self.client.ping()
