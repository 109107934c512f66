{{- if not .Values.auth.existingSecret }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "facesr.tokensSecret" .) }}
apiVersion: v1
kind: Secret
metadata: {{- include "facesr.metadata" (list . "tokens") | nindent 2 }}
data:
  tokens: {{ dig "data" "tokens" (printf "admin:%s" (randAlphaNum 40) | b64enc) $earlier }}
{{- end }}
