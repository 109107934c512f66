# The label `facesr` names an installation.
groups:
  - name: facesr
    rules:
      - alert: FacesrCameraSilent
        expr: |
          sum by (facesr) (facesr_cameras{origin="live"})
            < max_over_time(min_over_time(sum by (facesr) (facesr_cameras{origin="live"})[5m:1m])[6h:1m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fewer cameras are streaming than earlier.
          description: >-
            The sender's log names each camera that it cannot reach. Check that camera's power, network and password;
            it is taken up again by itself. If you removed a camera, this clears in six hours.
      - alert: FacesrDropping
        expr: sum by (facesr, what) (rate(facesr_drops_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Live footage is being dropped, so faces may be missed.
          description: >-
            Look at "Latency by stage". If `detect` is high, add detectors or GPUs. If only `wait` is, lower
            gateway.maxStreams and raise gateway.maxReplicas. If neither is, the sender's link is too slow.
      - alert: FacesrSlow
        expr: histogram_quantile(0.99, sum by (facesr, le) (rate(facesr_still_seconds_bucket[5m]))) > 1.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stills take over 1.5 s to come.
          description: >-
            If `restore` is far above `restorer` in "Latency by stage", faces are queueing: add restorers. If both
            are high, the faces are large: use Triton, or lower the setting max_restore_px.
      - alert: FacesrJobQueueGrowing
        expr: |
          max by (facesr) (facesr_jobs_queued) > 5
            and max by (facesr) (facesr_jobs_queued) > max by (facesr) (facesr_jobs_queued offset 15m)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs come faster than they end.
          description: >-
            Raise gateway.maxReplicas, or the setting jobs_at_once. If no job ends at all, read a gateway's log: the
            store or a model is down, or a disk is full. No accepted job is lost meanwhile.
      - alert: FacesrModelDown
        expr: max by (facesr, model) (facesr_model_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Triton, or a model's replica, does not answer.
          description: >-
            A gateway's /readyz says why. Check that a Triton pod is running and has a GPU, and read its init
            container's log. "Other weights" means that the two images are of different versions.
      - alert: FacesrDown
        expr: max by (facesr) (max_over_time(facesr_ready[1h])) == 1 unless max by (facesr) (facesr_ready) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway is ready.
          description: >-
            A gateway's /readyz says why, such as a full disk. If none answers, read the RayService's status and the
            gateway pods' events. Senders keep up to 64 MB of each camera and
            go on by themselves.
