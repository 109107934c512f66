{{- if .Values.triton.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "facesr.metadata" (list . "triton") | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "facesr.selector" (list . "triton") | nindent 6 }}
  # A cluster seldom has a spare GPU for a new pod to start on.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  progressDeadlineSeconds: 1800
  template:
    metadata:
      labels: {{- include "facesr.selector" (list . "triton") | nindent 8 }}
    spec:
      {{- include "facesr.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      nodeSelector: {{ toJson .Values.triton.nodeSelector }}
      tolerations: {{ toJson .Values.triton.tolerations }}
      initContainers:
        # Triton's own image, so the same TensorRT; and the node's own GPU.
        - name: engines
          command: [facesr, export, --tensorrt, --out=/models, --cache=/cache]
          {{- include "facesr.tritonContainer" . | nindent 10 }}
      containers:
        - name: triton
          command: [tritonserver]
          args:
            - --model-repository=/models
            - --http-port=8000
            - --grpc-port=8001
            - --metrics-port=8002
            # Clients look the name up again when a connection ends, and so find new pods.
            - --grpc-max-connection-age=60000
            - --grpc-max-connection-age-grace=30000
          {{- include "facesr.tritonContainer" . | nindent 10 }}
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          startupProbe: {httpGet: {path: /v2/health/ready, port: 8000}, periodSeconds: 5, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /v2/health/ready, port: 8000}, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /v2/health/live, port: 8000}, periodSeconds: 10, timeoutSeconds: 5}
      volumes:
        - {name: models, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
        - name: cache
          {{- with .Values.triton.cacheClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
{{- end }}

{{- define "facesr.tritonContainer" -}}
image: {{ include "facesr.image" (list . .Values.triton.image) }}
securityContext: {{ include "facesr.locked" . }}
resources: {{ toJson .Values.triton.resources }}
env:
  - {name: HOME, value: /tmp}
volumeMounts:
  - {name: models, mountPath: /models}
  - {name: cache, mountPath: /cache}
  - {name: scratch, mountPath: /tmp}
{{- end }}
