{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor" }}
{{- range $role, $port := dict "gateway" "http" "triton" "metrics" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "facesr.metadata" (list $ $role) | nindent 2 }}
    {{- with $.Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "facesr.selector" (list $ $role) | nindent 6 }}
  podMetricsEndpoints:
    - port: {{ $port }}
      interval: 15s
      {{- if eq $role "gateway" }}
      params: {only_own: ["true"]}
      {{- end }}
      relabelings:
        - {action: replace, targetLabel: facesr, replacement: "{{ $.Release.Namespace }}/{{ $.Release.Name }}"}
{{- end }}
{{- end }}
