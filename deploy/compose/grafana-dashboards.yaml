apiVersion: 1
providers:
  - {name: facesr, type: file, options: {path: /etc/grafana/dashboards}}
