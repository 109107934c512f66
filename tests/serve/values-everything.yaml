auth: {existingSecret: tokens}
imagePullSecrets: [{name: registry}]
store: {credentialsSecret: s3, existingClaim: jobs}
settings: {retention_days: 30, pipeline: {min_score: 0.5}}
triton: {cacheClaim: engines, minReplicas: 2}
ingress:
  className: nginx
  http: {host: faces.example, tlsSecret: tls}
  grpc: {host: grpc.faces.example, tlsSecret: tls}
ingest: {secret: cameras, storageClass: fast}
networkPolicy:
  clients: [{ipBlock: {cidr: 10.0.0.0/8}}]
monitoring:
  labels: {release: monitoring}
