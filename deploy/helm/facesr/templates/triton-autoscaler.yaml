{{- if .Values.triton.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "facesr.metadata" (list . "triton") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "facesr.name" . }}-triton}
  minReplicas: {{ .Values.triton.minReplicas }}
  maxReplicas: {{ .Values.triton.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric: {name: triton_queue_seconds}
        target: {type: AverageValue, averageValue: {{ .Values.triton.targetQueueMs }}m}
  behavior:
    # A new pod may take minutes to build its engines.
    scaleUp:
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
    scaleDown: {stabilizationWindowSeconds: 900}
{{- end }}
