#!/bin/sh
# script.sh METRICS_URL, in a folder with Maildir, junk.mbox, spam.eml and ham.eml.
# Uses only what the manual of 0.1.0 describes, and prints nothing that depends on the model.
set -eu

fields() {
    python3 -c 'import json, sys
for line in sys.stdin:
    print(*(f"{name}={json.loads(line)[name]}" for name in sys.argv[1:]))' "$@"
}
numbers() { sed -E 's/-?[0-9]+\.[0-9]+(e-?[0-9]+)?/N/g'; }
code() { "$@" >/dev/null 2>&1 && echo "exit 0" || echo "exit $?"; }

# ask WORDS [FILE [OPTIONS]]: one request on the control socket.
ask() {
    python3 -c 'import os, socket, sys
words, path, options = (sys.argv[1:] + ["", ""])[:3]
data = open(path, "rb").read() if path else b""
client = socket.socket(socket.AF_UNIX)
client.connect(os.environ["DECIBAN_CONTROL"])
line = " ".join(filter(None, (words, path and str(len(data)), options)))
client.sendall(line.encode() + b"\n" + data)
print(client.makefile().readline(), end="")' "$@"
}

echo "# Teach and score"
deciban learn ham Maildir
deciban learn spam junk.mbox
deciban learn spam junk.mbox
deciban rebuild >/dev/null
deciban status --json | fields ok lessons model prior unsure_db spam_db quarantine_db reject_db \
    header_prefix workers max_lessons warnings
deciban score spam.eml ham.eml | numbers
deciban score --json <spam.eml | fields verdict score_db prior_db | numbers
deciban explain --json --top 1 spam.eml | fields verdict remainder_db lessons | numbers

echo "# Teach from a log line"
deciban probe spam.eml | cut -d' ' -f1-6 | numbers | tr -s '*'
until deciban explain --id PROBE >/dev/null 2>&1; do sleep 0.1; done
deciban learn spam --id PROBE --json | fields result
deciban learn spam spam.eml --json | fields result
deciban forget spam.eml --json | fields result

echo "# Undo"
deciban backup lessons.backup >/dev/null
deciban learn spam --user sales@example.org --json ham.eml | fields result before_db score_db | numbers
deciban lessons --by sales@example.org --since 2d --json | fields label user in_force others_db | numbers
deciban rollback --by sales@example.org --since 3d --dry-run
deciban rollback --by sales@example.org --since 3d --json | fields undone removed restored
digest=$(deciban learn ham --json ham.eml | fields digest)
deciban forget --digest "${digest#digest=}" --json | fields result
deciban reset --yes >/dev/null
deciban status --json | fields lessons
deciban restore lessons.backup --json | fields lessons
deciban compact >/dev/null
for _ in 1 2 3; do deciban backup >/dev/null; done
find state/backups -name 'daily-*.backup' | wc -l

echo "# The control socket"
ask "LEARN ham" spam.eml user=ann%40example.org | fields ok result
ask "LEARN spam" spam.eml user=ann%40example.org | fields ok result
ask SCORE spam.eml | fields ok verdict score_db prior_db | numbers
ask EXPLAIN spam.eml top=2 | fields ok verdict
ask FORGET spam.eml user=ann%40example.org | fields ok result
ask FORGET spam.eml | fields ok result
ask "ROLLBACK dry-run by=nobody%40example.org" | fields undone
ask STATUS | fields ok lessons warnings
ask NONSENSE | fields ok code

echo "# Exit codes"
code deciban score ham.eml
code deciban score missing.eml
code deciban learn neither ham.eml
code deciban status --control missing.sock
echo 'spam_db = "high"' >bad.toml
code deciban serve --config bad.toml

echo "# Metrics"
python3 -c 'import sys, urllib.request as web
print(web.build_opener(web.ProxyHandler({})).open(sys.argv[1]).read().decode())' "$1" >metrics
grep -E '^deciban_(stored_lessons|messages_total.verdict="spam"|workers|storage_failing)' metrics | sort
