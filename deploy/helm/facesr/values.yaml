# The production shape: Ray Serve under KubeRay, Triton on a GPU, and jobs in S3. See docs/deploying.md.

image:
  repository: facesr
  # The default is the chart's appVersion.
  tag: ""
imagePullSecrets: []

auth:
  # A Secret whose key `tokens` holds OWNER:TOKEN pairs. Without one, a token is made for the owner `admin`.
  existingSecret: ""

store:
  # The bucket must exist.
  url: s3://facesr/jobs
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL unless it is AWS's own.
  credentialsSecret: ""
  # Or keep jobs on this PersistentVolumeClaim, which every Ray pod mounts, so it must be ReadWriteMany.
  existingClaim: ""

# Any of the service's settings, in docs/serving.md. For example: {retention_days: 30, pipeline: {min_score: 0.5}}
settings: {}

ray:
  # This must be the version in the image.
  version: 2.61.0
  head:
    resources:
      requests: {cpu: "1", memory: 2Gi}
      limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []
  # The size of each pod's /tmp, which holds the files of running jobs and streams.
  scratch: 32Gi

# Each replica has a pod of its own. `target` is what a replica holds before another is added.
gateway:
  minReplicas: 2
  maxReplicas: 16
  # The number of streams. A gateway refuses more than `maxStreams`, and their senders try another gateway.
  target: 10
  maxStreams: 14
  resources:
    requests: {cpu: "1", memory: 1536Mi}
    limits: {memory: 3Gi}
detector:
  minReplicas: 1
  maxReplicas: 16
  # The average number of calls in progress.
  target: 0.8
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 2Gi}
restorer:
  minReplicas: 1
  maxReplicas: 16
  # The average number of faces being restored.
  target: 0.6
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 2Gi}

triton:
  enabled: true
  image:
    repository: facesr-triton
    tag: ""
  minReplicas: 1
  maxReplicas: 4
  # Pods are added when a request queues for longer than this. It needs prometheus-adapter.
  targetQueueMs: 20
  # A PersistentVolumeClaim that keeps built engines. Without one, each new pod builds them.
  cacheClaim: ""
  resources:
    requests: {cpu: "2", memory: 6Gi}
    limits: {memory: 12Gi, nvidia.com/gpu: 1}
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

ingress:
  # Each is made if it has a host. Tokens cross it, so it needs the name of a TLS Secret.
  className: ""
  http:
    host: ""
    tlsSecret: ""
    annotations:
      nginx.ingress.kubernetes.io/proxy-body-size: 8000m
      nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
  grpc:
    host: ""
    tlsSecret: ""
    annotations:
      nginx.ingress.kubernetes.io/backend-protocol: GRPC
      # A camera's stream is one request that never ends.
      nginx.ingress.kubernetes.io/proxy-body-size: "0"

ingest:
  # A Secret whose key `cameras` has an RTSP URL on each line, and whose key `token` has an API token.
  # With one, a Deployment streams those cameras.
  secret: ""
  # Results go to a volume of this size, in a new folder every `rollMinutes`. Nothing deletes them.
  storage: 50Gi
  storageClass: ""
  rollMinutes: 15
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 4Gi}

networkPolicy:
  enabled: true
  # Who may reach the gateways' two public ports, as a NetworkPolicy's `from`. Empty means anyone.
  clients: []
  # KubeRay sends the Serve config to the head. Add a `matchLabels` to its namespaceSelector to narrow this.
  kuberay:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/component: kuberay-operator}
  prometheus:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/name: prometheus}

monitoring:
  # PodMonitors and alerts are made where the cluster has the Prometheus Operator. These are the labels
  # that it selects them by, such as {release: kube-prometheus-stack}.
  labels: {}
  # The label by which Grafana's sidecar finds the dashboard's ConfigMap.
  dashboardLabels: {grafana_dashboard: "1"}
