# A whole prometheus.yml. Where you have one already, add these two entries to it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - deciban.rules.yml

scrape_configs:
  # The alert rules and the dashboard expect this job name.
  - job_name: deciban
    static_configs:
      - targets: ["127.0.0.1:9894"]
