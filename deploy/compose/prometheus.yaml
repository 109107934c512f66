global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: facesr
    static_configs:
      # The dashboard and the alerts know an installation by this label.
      - {targets: ["facesr:8000"], labels: {facesr: compose}}
