# With no GPU: the models run in their own replicas.
triton:
  enabled: false
gateway:
  minReplicas: 1
