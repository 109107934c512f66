# The service, Prometheus and Grafana on one host. See docs/deploying.md.
name: facesr
services:
  facesr:
    build: {context: ../.., dockerfile: deploy/docker/service.Dockerfile}
    image: facesr:0.6.0
    environment:
      FACESR_TOKENS: ${FACESR_TOKENS:?set it to OWNER:TOKEN}
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:9000:9000"]
    volumes: ["jobs:/data", "/tmp"]
    read_only: true
    cap_drop: [ALL]
    init: true
    shm_size: 1gb
    stop_grace_period: 40s
    restart: unless-stopped
  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/facesr/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus
    restart: unless-stopped
  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for the user admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/facesr.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/facesr.yaml:ro
      - ../helm/facesr/files/dashboard.json:/etc/grafana/dashboards/facesr.json:ro
    restart: unless-stopped
volumes:
  jobs:
  metrics:
