# Rules for any Prometheus that scrapes the services as job="leftbehind". The chart puts its own
# labels in that place. docs/operations.md says what to do about each alert.
groups:
  - name: leftbehind
    rules:
      - alert: LeftbehindDown
        expr: absent(leftbehind_store_up{job="leftbehind"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No capture process reports, so no ride can be taken."}
      - alert: LeftbehindStoreDown
        expr: max by (namespace, job) (leftbehind_store_up{job="leftbehind"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Redis does not answer, so uploads are refused."}
      - alert: LeftbehindServiceDown
        expr: max by (namespace, job, component) (leftbehind_ready_processes{job="leftbehind"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.component }} process is ready."}
      - alert: LeftbehindBacklogOld
        expr: max by (namespace, job, stream) (leftbehind_queue_oldest_seconds{job="leftbehind"}) > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Messages wait for over a minute on the {{ $labels.stream }} stream."}
      - alert: LeftbehindNearlyFull
        expr: max by (namespace, job, limit) (leftbehind_fullness{job="leftbehind"}) > 0.7
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.limit }} limit is near. New rides are refused from 80%."}
      - alert: LeftbehindRefusingUploads
        expr: >-
          sum by (namespace, job, outcome) (rate(leftbehind_calls_total{job="leftbehind",
          outcome=~"resource_exhausted|unavailable|internal"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Calls keep failing with {{ $labels.outcome }}."}
      - alert: LeftbehindSlowVerdicts
        expr: >-
          histogram_quantile(0.95, sum by (namespace, job, le)
          (rate(leftbehind_deciding_seconds_bucket{job="leftbehind"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "More than one verdict in twenty takes over a second."}
      - alert: LeftbehindWebhookFailing
        expr: >-
          sum by (namespace, job)
          (rate(leftbehind_failures_total{job="leftbehind", stream="webhook"}[6m]))
          > sum by (namespace, job)
          (rate(leftbehind_work_seconds_count{job="leftbehind", stream="webhook"}[6m]))
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The webhook's receiver refuses more alerts than it takes."}
      - alert: LeftbehindReceiverFailing
        expr: >-
          sum by (namespace, job, receiver)
          (rate(leftbehind_deliveries_total{job="leftbehind", receiver!="webhook", outcome="failed"}[6m]))
          > sum by (namespace, job, receiver)
          (rate(leftbehind_deliveries_total{job="leftbehind", outcome="delivered"}[6m]))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Most alerts to {{ $labels.receiver }} fail."}
      - alert: LeftbehindDeadLetters
        expr: max by (namespace, job) (leftbehind_dead_letters{job="leftbehind"}) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} messages were given up on."}
      - alert: LeftbehindCamerasFaulty
        expr: max by (namespace, job) (leftbehind_faulty_cameras{job="leftbehind"}) > 0
        for: 30m
        labels: {severity: info}
        annotations: {summary: "{{ $value }} cameras have gone dark, blurred, askew or silent."}
      - alert: LeftbehindVehiclesUnwatched
        expr: max by (namespace, job) (leftbehind_unwatched_vehicles{job="leftbehind"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Nothing watches {{ $value }} vehicles, so their rides go unseen."}
      - alert: LeftbehindManyInconclusive
        expr: >-
          sum by (namespace, job)
          (increase(leftbehind_verdicts_total{job="leftbehind", verdict="inconclusive"}[30m]))
          > 10 + 0.25 * sum by (namespace, job)
          (increase(leftbehind_verdicts_total{job="leftbehind"}[30m]))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over a quarter of the verdicts are inconclusive."}
