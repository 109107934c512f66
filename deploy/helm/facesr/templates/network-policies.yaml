{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $ray := dict "matchLabels" (dict "facesr/release" .Release.Name "facesr/ray" "true") }}
{{- $inside := dict "podSelector" (dict "matchLabels" (dict "facesr/release" .Release.Name)) }}
{{- $clients := ternary (list) (concat $policy.clients $policy.prometheus (list $inside)) (empty $policy.clients) }}
# Ray runs whatever it is sent, so its pods hear only each other, and what the policies below let in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "facesr.metadata" (list . "ray") | nindent 2 }}
spec:
  podSelector: {{ toJson $ray }}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {{ toJson $ray }}}]
{{- $rules := dict
  "head" (list (dict "from" $policy.kuberay "ports" (list (dict "port" 8265))))
  "gateway" (list (dict "from" $clients "ports" (list (dict "port" 8000) (dict "port" 9000))))
  "triton" (list
    (dict "from" (list (dict "podSelector" $ray)) "ports" (list (dict "port" 8001)))
    (dict "from" $policy.prometheus "ports" (list (dict "port" 8002))))
  "ingest" (list) }}
{{- range $role, $ingress := $rules }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "facesr.metadata" (list $ $role) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "facesr.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress]
  ingress: {{ toJson $ingress }}
{{- end }}
{{- end }}
