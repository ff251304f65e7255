"""Times the first-day import from a real Dovecot, and imports of compressed Maildirs.

sudo PYTHONPATH=bench:tests .venv/bin/python bench/imports.py
"""

import gzip
import resource
import time

import psutil
import zstandard

from support import dovecot
from support.corpora import stream
from support.sandbox import Sandbox
from support.service import Service

USERS, MOST = 3, 1000
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zstd": zstandard.compress}


def write_maildir(sandbox, folder, messages, pack=bytes):
    sandbox.run("mkdir", "-p", *(f"{folder}/{name}" for name in ("cur", "new", "tmp")))
    for number, raw in enumerate(messages):
        sandbox.path(f"{folder}/cur/{number}.bench:2,S").write_bytes(pack(raw))


def cpu_seconds():
    """Of the commands that have ended, and of the servers in the sandbox."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = (sum(p.cpu_times()[:4]) for p in psutil.Process().children(recursive=True))
    return ended.ru_utime + ended.ru_stime + sum(running)


def measure(sandbox, service, name, count, command):
    service.start()
    cpu, began = cpu_seconds(), time.perf_counter()
    sandbox.shell(command, timeout=1800)
    wall, cpu = time.perf_counter() - began, cpu_seconds() - cpu
    lessons = sum(service.counts().values())
    print(f"| {name} | {lessons:,} | {wall / count * 1e3:.2f} | {cpu / count * 1e3:.2f} |")
    service.stop()
    sandbox.shell("rm -r /var/lib/deciban/*")


def fill_mailboxes(sandbox):
    """Returns all their messages."""
    mail = {True: [], False: []}
    for spam, path in stream("spamassassin"):
        raw = path.read_bytes()
        mail[spam].append(raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw)
    written = []
    for user in range(USERS):
        for spam, folder in ((False, "Maildir"), (True, "Maildir/.Junk")):
            messages = mail[spam][user::USERS][:MOST]
            write_maildir(sandbox, f"/var/mail/virtual/{user}/{folder}", messages)
            written += messages
    # Mailboxes that are in use have their indexes.
    sandbox.shell("chown -R vmail: /var/mail/virtual; doveadm index -A '*'")
    return written


def main():
    print("| Import | Lessons | ms a message | CPU ms a message |\n|---|---|---|---|")
    with Sandbox(*dovecot.PACKAGES) as sandbox:
        service = Service(sandbox)
        dovecot.Dovecot(sandbox, [f"user{n}@example.org" for n in range(USERS)]).start()
        mail = fill_mailboxes(sandbox)
        measure(sandbox, service, "Dovecot", len(mail), "deciban dovecot import")
        for name, pack in PACKERS.items():
            write_maildir(sandbox, f"/var/mail/{name}", mail, pack)
            command = f"deciban learn ham /var/mail/{name}"
            measure(sandbox, service, f"Maildir, {name}", len(mail), command)


if __name__ == "__main__":
    main()
