{{/* The pod of a Ray node. Takes (list $ role resources). */}}
{{- define "facesr.rayPod" -}}
{{- $root := index . 0 }}{{ $role := index . 1 }}{{ $values := $root.Values -}}
metadata:
  labels:
    {{- include "facesr.selector" (list $root $role) | nindent 4 }}
    facesr/ray: "true"
spec:
  {{- include "facesr.pod" $root | nindent 2 }}
  {{- /* On the head, Ray's autoscaler needs it to ask for pods. */}}
  automountServiceAccountToken: {{ eq $role "head" }}
  terminationGracePeriodSeconds: 75
  nodeSelector: {{ toJson $values.ray.nodeSelector }}
  tolerations: {{ toJson $values.ray.tolerations }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "facesr.selector" (list $root $role) | nindent 10 }}
  containers:
    - name: ray
      image: {{ include "facesr.image" (list $root $values.image) }}
      securityContext: {{ include "facesr.locked" $root }}
      resources: {{ toJson (index . 2) }}
      env:
        {{- range $name, $value := $root.Files.Get "files/ray-environment.yaml" | fromYaml }}
        - {name: {{ $name }}, value: {{ $value | quote }}}
        {{- end }}
        {{- /* Serve may read the settings on any node. */}}
        - name: FACESR_TOKENS
          valueFrom:
            secretKeyRef: {name: {{ include "facesr.tokensSecret" $root | quote }}, key: tokens}
      {{- with $values.store.credentialsSecret }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- if $values.store.existingClaim }}
        - {name: store, mountPath: /data}
        {{- end }}
      startupProbe: {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 100}
      livenessProbe: {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
      {{- if eq $role "gateway" }}
      readinessProbe: {httpGet: {path: /readyz, port: 8000}, periodSeconds: 2, timeoutSeconds: 3, failureThreshold: 2}
      ports:
        - {name: http, containerPort: 8000}
        - {name: grpc, containerPort: 9000}
      lifecycle:
        preStop:
          exec:
            # Open tracks get their faces before Ray is told to stop.
            command: [sh, -c, "touch /tmp/drain; for _ in $(seq 30); do test -e /tmp/drain.done && break; sleep 1; done; rm -f /tmp/drain*"]
      {{- else }}
      {{- /* KubeRay's own probe would ask Serve's proxy, which is off. */}}
      readinessProbe: {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 5, timeoutSeconds: 5}
      {{- end }}
  volumes:
    - name: scratch
      emptyDir: {sizeLimit: {{ $values.ray.scratch | quote }}}
    {{- with $values.store.existingClaim }}
    - name: store
      persistentVolumeClaim: {claimName: {{ quote . }}}
    {{- end }}
{{- end }}

{{- define "facesr.serveConfig" -}}
{{- $arguments := dict "host" "0.0.0.0" "drain_file" "/tmp/drain" "max_streams" .Values.gateway.maxStreams }}
{{- $_ := set $arguments "store" (ternary "/data/facesr" .Values.store.url (ne .Values.store.existingClaim "")) }}
{{- if .Values.triton.enabled }}
{{- $_ := set $arguments "triton" (printf "%s-triton:8001" (include "facesr.name" .)) }}
{{- end -}}
proxy_location: Disabled
applications:
  - name: facesr
    import_path: facesr.serve.app:build
    route_prefix: null
    args: {{ merge $arguments .Values.settings | toJson }}
    deployments:
      {{- range $role := list "gateway" "detector" "restorer" }}
      {{- $its := index $.Values $role }}
      - name: {{ $role }}
        # Only its own group's pods have this resource, and each has one.
        ray_actor_options: {num_cpus: 0, resources: { {{- $role }}: 1}}
        autoscaling_config:
          min_replicas: {{ $its.minReplicas }}
          max_replicas: {{ $its.maxReplicas }}
          target_ongoing_requests: {{ $its.target }}
          {{- if eq $role "gateway" }}
          policy: {policy_function: "facesr.serve.scaling:gateways"}
          {{- end }}
      {{- end }}
{{- end }}
