{{/* KubeRay adds up to 16 characters to a RayService's name, and we add some to others. */}}
{{- define "facesr.name" -}}
{{- ternary .Release.Name (printf "%s-facesr" .Release.Name) (contains "facesr" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/*
KubeRay overwrites some app.kubernetes.io labels on its pods, so selectors use labels of our own.
Takes (list $ role).
*/}}
{{- define "facesr.selector" -}}
facesr/release: {{ (first .).Release.Name | quote }}
facesr/role: {{ last . }}
{{- end }}

{{/* Takes (list $ suffix). */}}
{{- define "facesr.metadata" -}}
name: {{ include "facesr.name" (first .) }}{{ with last . }}-{{ . }}{{ end }}
labels:
  app.kubernetes.io/name: facesr
  app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* Takes (list $ image). */}}
{{- define "facesr.image" -}}
{{ printf "%s:%s" (last .).repository ((last .).tag | default (first .).Chart.AppVersion) | quote }}
{{- end }}

{{- define "facesr.tokensSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-tokens" (include "facesr.name" .)) }}
{{- end }}

{{- define "facesr.pod" -}}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
# Kubernetes would make variables such as FACESR_GRPC_PORT of a Service's name, and they would read as settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "facesr.locked" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}
