{{- range $role := concat (list "gateway" "detector" "restorer") (ternary (list "triton") (list) .Values.triton.enabled) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "facesr.metadata" (list $ $role) | nindent 2 }}
spec:
  {{- /* Kubernetes cannot work out maxUnavailable for KubeRay's pods. A lone pod may go, or no node could drain. */}}
  minAvailable: {{ sub (index $.Values $role).minReplicas 1 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "facesr.selector" (list $ $role) | nindent 6 }}
{{- end }}
