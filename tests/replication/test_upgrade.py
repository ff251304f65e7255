"""What each release has put in Redis is read, whole, by this one.

Never make the files in recorded/ anew. Each holds the stream and the report of one host that was
taught, relabelled, made to forget and rolled back, and the lessons that it then listed.
"""

import base64
import json
import lzma
import time
from pathlib import Path

import msgspec
import pytest

from support.daemon import wait_for
from support.group import SECRET, STREAM, assert_agree, await_counts, await_peers, in_stream, taught
from support.letters import letter

REPORTS = "deciban:hosts"
FORMAT_1_DATABASE = Path(__file__).parents[1] / "upgrade/format-1/data.mdb.xz"


def recorded(version):
    return json.loads((Path(__file__).parent / f"recorded/format-{version}.json").read_text())


def replay(server, version):
    for entry in recorded(version)["entries"]:
        server.client.xadd(STREAM, {name: base64.b64decode(value) for name, value in entry.items()})


class OldReport(msgspec.Struct):
    """As release 0.1.0 reads it."""

    time: float
    position: tuple[int, int]
    checksums: list[int] | None


def report_as_old_host(server, halted):
    report = msgspec.msgpack.decode(base64.b64decode(recorded(1)["report"]), type=OldReport)
    report.time, report.checksums = time.time(), None if halted else report.checksums
    server.client.hset(REPORTS, "old", msgspec.msgpack.encode(report))


def formats_in(server):
    return {fields[b"format"] for _, fields in server.client.xrange(STREAM)}


@pytest.mark.parametrize("version", [1, 2])
def test_a_recorded_stream_gives_the_same_lessons(server, join, version):
    replay(server, version)
    host = join()
    wait_for(lambda: [list(row[:4]) for row in taught(host)] == recorded(version)["lessons"])
    assert host.learn("spam", letter("spam", 0))["result"] == "already"
    assert len(host.must("RULES")["rules"]) == (version == 2)


def test_an_old_host_is_kept_halted_and_finds_nothing_to_misread(server, join):
    host = join()

    def until(condition, halted=True):
        wait_for(lambda: report_as_old_host(server, halted) or condition(), pause=0.1)

    until(lambda: "release 0.1.0" in (host.status()["replication"]["error"] or ""))
    assert "0.1.0" in host.ask("RESET", "yes")["error"]
    host.learn("ham", SECRET)
    until(lambda: in_stream(server))
    host.must("FORGET", payload=SECRET)
    until(lambda: not in_stream(server))
    # Release 0.1.0 halts at any entry of another format, and compares only with checksums.
    assert formats_in(server) == {b"2"}
    reports = server.client.hgetall(REPORTS).values()
    assert [msgspec.msgpack.decode(r, type=OldReport).checksums for r in reports] == [None, None]

    server.client.flushall()
    until(lambda: formats_in(server) == {b"2"}, halted=False)
    # A halted host still publishes.
    replay(server, 1)
    until(lambda: len(taught(host)) == len(recorded(1)["lessons"]))


def test_hosts_of_format_1_upgrade_one_by_one_and_catch_up(server, join):
    def upgraded():
        host = join(started=False)
        host.state.mkdir(0o700)
        (host.state / "data.mdb").write_bytes(lzma.decompress(FORMAT_1_DATABASE.read_bytes()))
        return host.start()

    first = upgraded()
    old = taught(first)
    first.learn("ham", SECRET, user="sales")
    wait_for(lambda: in_stream(server))
    server.client.flushall()
    hosts = await_peers([first, upgraded(), join()])
    await_counts(hosts, 4, 5)
    assert_agree(hosts)
    assert set(old) < set(taught(hosts[2]))
