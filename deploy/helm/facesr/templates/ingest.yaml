{{- if .Values.ingest.secret }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "facesr.metadata" (list . "ingest") | nindent 2 }}
spec:
  # Two pods would each send every camera.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "facesr.selector" (list . "ingest") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "facesr.selector" (list . "ingest") | nindent 8 }}
    spec:
      {{- include "facesr.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      containers:
        - name: stream
          image: {{ include "facesr.image" (list . .Values.image) }}
          command: [facesr, stream]
          args:
            - --cameras=/secret/cameras
            - --server={{ include "facesr.name" . }}:9000
            - --out=/results
            - --roll-minutes={{ .Values.ingest.rollMinutes }}
          env:
            - name: FACESR_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.ingest.secret }}, key: token}
          securityContext: {{ include "facesr.locked" . }}
          resources: {{ toJson .Values.ingest.resources }}
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: secret
          secret: {secretName: {{ quote .Values.ingest.secret }}, defaultMode: 0440}
        - name: results
          persistentVolumeClaim: {claimName: {{ include "facesr.name" . }}-results}
{{- end }}
