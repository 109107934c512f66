# `helm test` streams the demo clip through the Service, and expects its two faces.
apiVersion: v1
kind: Pod
metadata:
  {{- include "facesr.metadata" (list . "test") | nindent 2 }}
    {{- include "facesr.selector" (list . "test") | nindent 4 }}
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: before-hook-creation}
spec:
  {{- include "facesr.pod" . | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: demo
      image: {{ include "facesr.image" (list . .Values.image) }}
      command:
        - sh
        - -ec
        - |
          export FACESR_TOKEN="$(printf '%s\n' "$TOKENS" | tr -s ', \t\r' '\n' | grep -m1 . | cut -d: -f2-)"
          facesr demo --out /tmp/demo
          facesr stream /tmp/demo/demo-clip.mp4 --server {{ include "facesr.name" . }}:9000 --out /tmp/case | grep 'Found 2 faces'
      env:
        - name: TOKENS
          valueFrom:
            secretKeyRef: {name: {{ include "facesr.tokensSecret" . | quote }}, key: tokens}
      securityContext: {{ include "facesr.locked" . }}
      resources:
        requests: {cpu: 250m, memory: 512Mi}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
  volumes:
    - {name: scratch, emptyDir: {}}
