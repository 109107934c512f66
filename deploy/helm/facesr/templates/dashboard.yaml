apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "facesr.metadata" (list . "dashboard") | nindent 2 }}
    {{- with .Values.monitoring.dashboardLabels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  facesr.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
