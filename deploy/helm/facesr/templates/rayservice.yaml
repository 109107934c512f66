apiVersion: ray.io/v1
kind: RayService
metadata: {{- include "facesr.metadata" (list . "") | nindent 2 }}
spec:
  excludeHeadPodFromServeSvc: true
  serveConfigV2: | {{- include "facesr.serveConfig" . | nindent 4 }}
  rayClusterConfig:
    rayVersion: {{ .Values.ray.version | quote }}
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      securityContext: {{ include "facesr.locked" . }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
    headGroupSpec:
      rayStartParams:
        num-cpus: "1"
        object-store-memory: "134217728"
        resources: '"{\"TPU\": 0}"'
      template: {{- include "facesr.rayPod" (list . "head" .Values.ray.head.resources) | nindent 8 }}
    workerGroupSpecs:
      {{- range $role := list "gateway" "detector" "restorer" }}
      {{- $its := index $.Values $role }}
      {{- if gt (int $its.minReplicas) (int $its.maxReplicas) }}
      {{- fail (printf "%s.minReplicas is above its maxReplicas" $role) }}
      {{- end }}
      - groupName: {{ $role }}
        minReplicas: {{ $its.minReplicas }}
        {{- /* One spare, so that a replica can be replaced before it stops. */}}
        maxReplicas: {{ add1 $its.maxReplicas }}
        rayStartParams:
          num-cpus: "0"
          object-store-memory: "134217728"
          resources: '"{\"{{ $role }}\": 1, \"TPU\": 0}"'
        template: {{- include "facesr.rayPod" (list $ $role $its.resources) | nindent 10 }}
      {{- end }}
