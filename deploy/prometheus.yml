global:
  scrape_interval: 5s

scrape_configs:
  - job_name: foveate
    static_configs:
      - targets: ["foveate:8000"]
