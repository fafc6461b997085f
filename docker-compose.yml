name: foveate

services:
  foveate:
    build: .
    environment:
      FOVEATE_CLASSIFIER: http://classifier:8001/v2/models/example
      FOVEATE_API_KEY: # passed on only if it is set
      FOVEATE_SHUTDOWN_TIMEOUT: 20
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      classifier: { condition: service_healthy }
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 25s

  classifier:
    build: { context: ., dockerfile: deploy/classifier.Dockerfile }
    command: [resnet18.tv_in1k]
    volumes: ["weights:/home/classifier/.cache"]
    cap_drop: [ALL]
    healthcheck:
      test: [CMD, python, -c, "import httpx2; httpx2.get('http://127.0.0.1:8001/v2', trust_env=False).raise_for_status()"]
      interval: 5s
      start_period: 5m # the first start downloads the weights

  prometheus:
    image: prom/prometheus:v2.42.0
    volumes: ["./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro"]
    configs: [{ source: key, target: /etc/prometheus/foveate-key }]
    ports: ["127.0.0.1:9090:9090"]
    cap_drop: [ALL]

configs:
  key:
    content: ${FOVEATE_API_KEY:-none} # a server with no key takes any

volumes:
  weights:
