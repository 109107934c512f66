# promtool test rules deploy/monitoring/alerts.test.yaml
rule_files: [../helm/facesr/files/alerts.yaml]
evaluation_interval: 1m
tests:
  # One of three cameras goes at 20 minutes and is back at 40. A fourth that came for a minute does not count.
  - interval: 1m
    input_series:
      - {series: 'facesr_cameras{facesr="a", origin="live"}', values: 3x7 4 3x10 2x19 3x30}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 18m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="FacesrCameraSilent"}', value: 1}]}
      - {expr: *firing, eval_time: 45m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'facesr_drops_total{facesr="a", what="looks"}', values: 0 9x14 9+50x20 1009x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="FacesrDropping"}', value: 1}]}
      - {expr: *firing, eval_time: 45m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'facesr_still_seconds_bucket{facesr="a", le="1.5"}', values: 0+10x15 150x19 150+10x20}
      - {series: 'facesr_still_seconds_bucket{facesr="a", le="5"}', values: 0+10x56}
      - {series: 'facesr_still_seconds_bucket{facesr="a", le="+Inf"}', values: 0+10x56}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="FacesrSlow"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'facesr_jobs_queued{facesr="a"}', values: 20x39 20+1x29 50-1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 38m, exp_samples: []}
      - {expr: *firing, eval_time: 65m, exp_samples: [{labels: '{alertname="FacesrJobQueueGrowing"}', value: 1}]}
      - {expr: *firing, eval_time: 90m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'facesr_model_up{facesr="a", model="detector", gateway="0"}', values: 0x19 1x10}
      - {series: 'facesr_model_up{facesr="a", model="detector", gateway="1"}', values: 1x9 0x9 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="FacesrModelDown"}', value: 1}]}
      - {expr: *firing, eval_time: 22m, exp_samples: []}
  # The only gateway's pod goes, and its series with it.
  - interval: 1m
    input_series:
      - {series: 'facesr_ready{facesr="a"}', values: 1x9 stale _x9 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="FacesrDown"}', value: 1}]}
      - {expr: *firing, eval_time: 24m, exp_samples: []}
