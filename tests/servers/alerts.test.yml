# For `promtool test rules`. Host a is healthy throughout, and must raise nothing.
rule_files: [../../config/prometheus/deciban.rules.yml]
evaluation_interval: 5m

tests:
  - name: down, but not for one missed scrape
    interval: 1m
    input_series:
      - {series: 'up{job="deciban",instance="a"}', values: 1x4 0 1x20}
      - {series: 'up{job="deciban",instance="b"}', values: 1x4 0x20}
    promql_expr_test:
      - &nothing_yet
        expr: &firing sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 5m
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="DecibanDown",instance="b"}', value: 1}]

  - name: never scraped
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="DecibanDown"}', value: 1}]

  - name: errors, restarts and a refused reload, which all clear again
    interval: 1m
    input_series:
      - &up {series: 'up{job="deciban",instance="a"}', values: 1x200}
      - {series: 'deciban_messages_total{instance="a",verdict="ham"}', values: 0+9x200}
      - {series: 'deciban_messages_total{instance="a",verdict="error"}', values: 0x200}
      - {series: 'deciban_messages_total{instance="b",verdict="error"}', values: 0x8 1x200}
      - {series: 'deciban_restarts_total{instance="a",process="worker"}', values: 0x8 1x200}
      - {series: 'deciban_restarts_total{instance="b",process="worker"}', values: 0x8 3x200}
      - {series: 'deciban_errors_total{instance="a",kind="control"}', values: 0x8 1x200}
      - {series: 'deciban_errors_total{instance="b",kind="reload"}', values: 0x8 1x200}
    promql_expr_test:
      - *nothing_yet
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="DecibanScoringErrors",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanRestarting",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanReloadRefused",instance="b"}', value: 1}
      - {expr: *firing, eval_time: 90m}

  - name: no model, but not during a short rebuild; losses and damage
    interval: 1m
    input_series:
      - *up
      - {series: 'deciban_model_ready{instance="a"}', values: 0x7 1x200}
      - {series: 'deciban_model_ready{instance="b"}', values: 0x20 1x200}
      - {series: 'deciban_errors_total{instance="a",kind="spamd"}', values: 0x8 1x200}
      - {series: 'deciban_errors_total{instance="b",kind="rebuild"}', values: 0x8 1x200}
      - {series: 'deciban_errors_total{instance="b",kind="log"}', values: 0x8 99x200}
      - {series: 'deciban_history_dropped_total{instance="a"}', values: 7x200}
      - {series: 'deciban_history_dropped_total{instance="b"}', values: 0x8 7x200}
      - {series: 'deciban_damaged_lessons{instance="a"}', values: 0x200}
      - {series: 'deciban_damaged_lessons{instance="b"}', values: 0x8 1x20 0x200}
      - {series: 'deciban_contradicted_lessons{instance="a",user="bob"}', values: 30x30}
      - {series: 'deciban_contradicted_lessons{instance="b",user="ann"}', values: 40x200}
    promql_expr_test:
      - *nothing_yet
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="DecibanDeferring",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanRebuildFailing",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanLogDropped",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanHistoryDropped",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanLessonsDamaged",instance="b"}', value: 1}
      - expr: *firing
        eval_time: 90m
        exp_samples: [{labels: '{alertname="DecibanUserContradicted",instance="b"}', value: 1}]
    alert_rule_test:
      - alertname: DecibanUserContradicted
        eval_time: 90m
        exp_alerts:
          - exp_labels: {instance: b, user: ann, severity: warning}
            exp_annotations:
              summary: The user ann teaches what the other lessons contradict.
              mend: Run `deciban lessons --by` with that name; `deciban rollback` undoes bad lessons.

  - name: slow
    interval: 1m
    input_series:
      - *up
      - {series: 'deciban_scoring_seconds_bucket{instance="a",le="0.1"}', values: 0+999x60}
      - {series: 'deciban_scoring_seconds_bucket{instance="a",le="1.0"}', values: 0+1000x60}
      - {series: 'deciban_scoring_seconds_bucket{instance="a",le="+Inf"}', values: 0+1000x60}
      - {series: 'deciban_scoring_seconds_bucket{instance="b",le="0.1"}', values: 0+950x60}
      - {series: 'deciban_scoring_seconds_bucket{instance="b",le="1.0"}', values: 0+1000x60}
      - {series: 'deciban_scoring_seconds_bucket{instance="b",le="+Inf"}', values: 0+1000x60}
    promql_expr_test:
      - *nothing_yet
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="DecibanSlow",instance="b"}', value: 1}]

  - name: one class untrained
    interval: 1m
    input_series:
      - *up
      - {series: 'deciban_stored_lessons{instance="a",label="ham"}', values: 0x30 5x100}
      - {series: 'deciban_stored_lessons{instance="b",label="spam"}', values: 9x100}
      - {series: 'deciban_stored_lessons{instance="b",label="ham"}', values: 0x100}
    promql_expr_test:
      - *nothing_yet
    alert_rule_test:
      - alertname: DecibanClassUntrained
        eval_time: 70m
        exp_alerts:
          - exp_labels: {instance: b, label: ham, severity: warning}
            exp_annotations:
              summary: deciban has been taught no ham, and cannot tell spam from ham.
              mend: Run `deciban learn ham FOLDER`.

  - name: corrections rising, but not at a site that is busy (a) or tiny (c)
    interval: 5m
    input_series:
      - {series: 'up{job="deciban",instance="a"}', values: 1x2600}
      - {series: 'deciban_corrections_total{instance="a",label="spam"}', values: 0+5x2600}
      - {series: 'deciban_corrections_total{instance="b",label="spam"}', values: 0+0.1x2600}
      - {series: 'deciban_corrections_total{instance="b",label="ham"}', values: 0x2400 0+2x200}
      - {series: 'deciban_corrections_total{instance="c",label="spam"}', values: 0x2400 5x200}
    promql_expr_test:
      - {expr: *firing, eval_time: 8d}
      - expr: *firing
        eval_time: 8d20h
        exp_samples: [{labels: '{alertname="DecibanCorrectionsRising",instance="b"}', value: 1}]

  - name: disk and replication
    interval: 1m
    input_series:
      - *up
      - {series: 'deciban_database_bytes{instance="a"}', values: 1e9x60}
      - {series: 'deciban_database_bytes{instance="b"}', values: 1e9x60}
      - {series: 'deciban_disk_free_bytes{instance="a"}', values: 3e9x60}
      - {series: 'deciban_disk_free_bytes{instance="b"}', values: 2e9x60}
      - {series: 'deciban_storage_failing{instance="a"}', values: 0x60}
      - {series: 'deciban_storage_failing{instance="b"}', values: 0x10 1x50}
      - {series: 'deciban_replication_lag_seconds{instance="a"}', values: 0x4 90 0.5x60}
      - {series: 'deciban_replication_lag_seconds{instance="b"}', values: 0+60x60}
      - {series: 'deciban_replication_connected{instance="a"}', values: 1x4 0 1x60}
      - {series: 'deciban_replication_connected{instance="b"}', values: 1x4 0x60}
      - {series: 'deciban_replication_halted{instance="a"}', values: 0x60}
      - {series: 'deciban_replication_halted{instance="b"}', values: 0x10 1x50}
    promql_expr_test:
      - *nothing_yet
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="DecibanDiskLow",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanStorageFailing",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanReplicationLagging",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanReplicationDisconnected",instance="b"}', value: 1}
          - {labels: '{alertname="DecibanReplicationHalted",instance="b"}', value: 1}
