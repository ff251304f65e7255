groups:
  - name: deciban
    rules:
      - alert: DecibanDown
        expr: up{job="deciban"} == 0 or absent(up{job="deciban"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: deciban does not answer, so mail is deferred or passes unscored.
          mend: Run `deciban check` and `journalctl -u deciban`.

      - alert: DecibanScoringErrors
        expr: increase(deciban_messages_total{verdict="error"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Mail was delivered without a score.
          mend: The log names each message and the cause.

      # A rebuild after an upgrade takes a few minutes, and senders try again for days.
      - alert: DecibanDeferring
        expr: deciban_model_ready == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: There is no model to score with, so mail is deferred.
          mend: Run `deciban status`, which says how the rebuild is going.

      - alert: DecibanRebuildFailing
        expr: increase(deciban_errors_total{kind="rebuild"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A rebuild of the model failed, so forgotten lessons may still count.
          mend: Run `deciban status`, which names the cause.

      - alert: DecibanSlow
        expr: >
          histogram_quantile(0.99,
            sum by (job, instance, le) (rate(deciban_scoring_seconds_bucket[10m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one message in a hundred takes over 100 ms to score.
          mend: Look for swapping or a busy processor, or raise `workers`.

      - alert: DecibanRestarting
        expr: increase(deciban_restarts_total[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: A process of deciban keeps dying or hanging.
          mend: The log says how each one ended.

      - alert: DecibanReloadRefused
        expr: increase(deciban_errors_total{kind="reload"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: New settings were refused. The old ones still apply, but a restart would fail.
          mend: Run `deciban check`.

      - alert: DecibanLogDropped
        expr: increase(deciban_errors_total{kind="log"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Log lines were dropped. Mail is still scored.
          mend: Look at whatever reads the standard error of deciban, and at its disk.

      - alert: DecibanHistoryDropped
        expr: increase(deciban_history_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages are missing from the history. They were scored and delivered.
          mend: Run `deciban status`; the usual causes are a full disk and a busy processor.

      - alert: DecibanClassUntrained
        expr: deciban_stored_lessons == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: deciban has been taught no {{ $labels.label }}, and cannot tell spam from ham.
          mend: Run `deciban learn {{ $labels.label }} FOLDER`.

      # Against the week before, so that neither the size of a site nor its habits matter.
      - alert: DecibanCorrectionsRising
        expr: >
          sum without (label) (increase(deciban_corrections_total[1d])) > 20
          and
          sum without (label) (increase(deciban_corrections_total[1d]))
            > 3 * sum without (label) (increase(deciban_corrections_total[7d] offset 1d)) / 7
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Users corrected over three times as many verdicts as on a usual day.
          mend: Run `deciban lessons --since 1d --doubtful`; `deciban rollback` undoes bad lessons.

      - alert: DecibanUserContradicted
        expr: deciban_contradicted_lessons > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The user {{ $labels.user }} teaches what the other lessons contradict.
          mend: Run `deciban lessons --by` with that name; `deciban rollback` undoes bad lessons.

      - alert: DecibanLessonsDamaged
        expr: deciban_damaged_lessons > 0
        labels: {severity: warning}
        annotations:
          summary: The stored messages of some lessons cannot be read, and are skipped.
          mend: Check the disk. `deciban status` names the lessons, to teach again or forget.

      # Compaction and backups each write a second copy of the lessons.
      - alert: DecibanDiskLow
        expr: deciban_disk_free_bytes < 2 * deciban_database_bytes + 500e6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The disk has too little room left to compact and back up the database.
          mend: Free some space, or lower `max_lessons` or `keep_backups`.

      - alert: DecibanStorageFailing
        expr: deciban_storage_failing == 1
        labels: {severity: critical}
        annotations:
          summary: Lessons cannot be stored. Mail is still scored.
          mend: Run `deciban status`; the usual cause is a full disk.

      - alert: DecibanReplicationLagging
        expr: deciban_replication_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: This host is over a minute behind the others' lessons.
          mend: Run `deciban status`.

      - alert: DecibanReplicationDisconnected
        expr: deciban_replication_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is out of reach. Lessons wait on this host, and mail is still scored.
          mend: Run `deciban status`, and look at Redis.

      - alert: DecibanReplicationHalted
        expr: deciban_replication_halted == 1
        labels: {severity: critical}
        annotations:
          summary: This host met an entry that it cannot read, and takes no more from the others.
          mend: Upgrade deciban on this host.
