{{- if .Values.ingest.secret }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "facesr.metadata" (list . "results") | nindent 2 }}
  # Uninstalling must not delete the results.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.ingest.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.ingest.storage }}}
{{- end }}
