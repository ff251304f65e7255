"""Looking at a group of hosts, and a link to Redis that can be slowed or cut."""

import gzip
import json
import socket
import threading
import time
from contextlib import suppress

from deciban.store.copies import unpack
from support.daemon import wait_for
from support.letters import UNSEEN, letter

STREAM = "deciban:lessons"
SECRET = letter("ham", 999, "The safe opens with tangerine-walrus-4711.")


def await_peers(hosts):
    wait_for(lambda: all(h.status()["replication"]["peers"] == len(hosts) - 1 for h in hosts))
    return hosts


def await_counts(hosts, spam, ham):
    wait_for(lambda: all(host.status()["lessons"] == {"spam": spam, "ham": ham} for host in hosts))


def taught(host):
    rows = host.must("LESSONS", limit=10**6)["lessons"]
    return sorted((r["digest"], r["time"], r["label"], r["user"], r["in_force"]) for r in rows)


def assert_agree(hosts):
    wait_for(lambda: all(taught(host) == taught(hosts[0]) for host in hosts[1:]), pause=0.2)
    for host in hosts:
        host.must("REBUILD")
    assert [host.scores(UNSEEN) for host in hosts[1:]] == [hosts[0].scores(UNSEEN)] * len(hosts[1:])
    wait_for(lambda: all(host.metric("deciban_replication_lag_seconds") == 0 for host in hosts))


def events_in(server):
    return [fields for _, fields in server.client.xrange(STREAM) if b"event" in fields]


def in_stream(server, words=b"tangerine-walrus"):
    copies = (unpack(fields[b"copy"]) for fields in events_in(server) if fields[b"copy"])
    return any(words in repr(copy).encode() for copy in copies)


def records_in(backup):
    with gzip.open(backup) as lines:
        return [json.loads(line) for line in lines][1:-1]


def backups_of(host, kind=""):
    return sorted((host.state / "backups").glob(f"{kind}*.backup"))


class Link:
    """A relay to a private Redis. All its connections share one rate in each direction."""

    def __init__(self, server, bits_a_second=None):
        self._port, self._rate = server.port, bits_a_second
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self._ends, self._up = [], True
        self._turns = {"sent": threading.Lock(), "received": threading.Lock()}
        self.bytes = {"sent": 0, "received": 0}
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self):
        self._up = False
        while self._ends:
            with suppress(OSError), self._ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._up = True

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    near.close()
                    continue
                self._ends += [near, far]
                if not self._up:
                    self.cut()
                for ends in ((near, far, "sent"), (far, near, "received")):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, direction):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(8192):
                with self._turns[direction]:
                    self.bytes[direction] += len(data)
                    time.sleep(8 * len(data) / self._rate if self._rate else 0)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
