# Values for the prometheus-adapter chart. They give Triton's autoscaler the mean time that a request queues.
rules:
  custom:
    - seriesQuery: nv_inference_queue_duration_us{facesr!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {matches: ^.*$, as: triton_queue_seconds}
      metricsQuery: >-
        sum by (<<.GroupBy>>) (rate(nv_inference_queue_duration_us{<<.LabelMatchers>>}[2m])) / 1e6
        / clamp_min(sum by (<<.GroupBy>>) (rate(nv_inference_request_success{<<.LabelMatchers>>}[2m])), 0.01)
