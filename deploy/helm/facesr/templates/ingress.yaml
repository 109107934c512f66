{{- range $port := list "http" "grpc" }}
{{- $its := index $.Values.ingress $port }}
{{- if $its.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "facesr.metadata" (list $ $port) | nindent 2 }}
  annotations: {{ toJson $its.annotations }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $its.host }}]
      secretName: {{ required (printf "tokens cross this Ingress, so set ingress.%s.tlsSecret" $port) $its.tlsSecret | quote }}
  rules:
    - host: {{ quote $its.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "facesr.name" $ }}, port: {name: {{ $port }}}}
{{- end }}
{{- end }}
