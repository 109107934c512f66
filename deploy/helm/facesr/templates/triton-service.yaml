{{- if .Values.triton.enabled }}
# Headless, so that each client spreads its calls over all pods.
apiVersion: v1
kind: Service
metadata: {{- include "facesr.metadata" (list . "triton") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "facesr.selector" (list . "triton") | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
{{- end }}
