global:
  scrape_interval: 5s

scrape_configs:
  - job_name: foveate
    authorization:
      credentials_file: foveate-key # beside this file
    static_configs:
      - targets: ["foveate:8000"]
