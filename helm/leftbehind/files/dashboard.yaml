# A Grafana dashboard. The chart turns it into JSON.
title: leftbehind
uid: leftbehind
schemaVersion: 39
refresh: 30s
graphTooltip: 1
time: {from: now-3h, to: now}
templating:
  list:
    - {name: source, label: Data source, type: datasource, query: prometheus}
    - name: namespace
      type: query
      datasource: &source {type: prometheus, uid: "${source}"}
      query: label_values(leftbehind_store_up, namespace)
      refresh: 1
      includeAll: true
      allValue: ".*"
    - name: job
      type: query
      datasource: *source
      query: label_values(leftbehind_store_up, job)
      refresh: 1
      includeAll: true
      allValue: ".*"
panels:
  - id: 1
    title: Verdicts a minute
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 0, w: 8, h: 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{verdict}}"
        expr: '60 * sum by (verdict) (rate(leftbehind_verdicts_total{namespace=~"$namespace", job=~"$job"}[$__rate_interval]))'
  - id: 2
    title: Last photo to verdict
    type: timeseries
    datasource: *source
    gridPos: {x: 8, "y": 0, w: 8, h: 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "median"
        expr: 'histogram_quantile(0.5, sum by (le) (rate(leftbehind_deciding_seconds_bucket{namespace=~"$namespace", job=~"$job"}[$__rate_interval])))'
      - refId: B
        legendFormat: "99th percentile"
        expr: 'histogram_quantile(0.99, sum by (le) (rate(leftbehind_deciding_seconds_bucket{namespace=~"$namespace", job=~"$job"}[$__rate_interval])))'
  - id: 3
    title: Inconclusive verdicts a minute
    type: timeseries
    datasource: *source
    gridPos: {x: 16, "y": 0, w: 8, h: 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{reason}}"
        expr: '60 * sum by (reason) (rate(leftbehind_verdicts_total{namespace=~"$namespace", job=~"$job", reason!=""}[$__rate_interval]))'
  - id: 4
    title: Messages waiting
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 8, w: 8, h: 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{stream}}"
        expr: 'max by (stream) (leftbehind_queue_messages{namespace=~"$namespace", job=~"$job"})'
  - id: 5
    title: Age of the oldest message
    type: timeseries
    datasource: *source
    gridPos: {x: 8, "y": 8, w: 8, h: 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{stream}}"
        expr: 'max by (stream) (leftbehind_queue_oldest_seconds{namespace=~"$namespace", job=~"$job"})'
  - id: 6
    title: Fullness (new rides are refused from 80%)
    type: timeseries
    datasource: *source
    gridPos: {x: 16, "y": 8, w: 8, h: 8}
    fieldConfig: {defaults: {unit: percentunit, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{limit}}"
        expr: 'max by (limit) (leftbehind_fullness{namespace=~"$namespace", job=~"$job"})'
  - id: 7
    title: Time in each stage, 95th percentile
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 16, w: 8, h: 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{stream}}"
        expr: 'histogram_quantile(0.95, sum by (stream, le) (rate(leftbehind_work_seconds_bucket{namespace=~"$namespace", job=~"$job"}[$__rate_interval])))'
  - id: 8
    title: Wait before each stage, 95th percentile
    type: timeseries
    datasource: *source
    gridPos: {x: 8, "y": 16, w: 8, h: 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{stream}}"
        expr: 'histogram_quantile(0.95, sum by (stream, le) (rate(leftbehind_wait_seconds_bucket{namespace=~"$namespace", job=~"$job"}[$__rate_interval])))'
  - id: 9
    title: Mean size of a pair's batch
    type: timeseries
    datasource: *source
    gridPos: {x: 16, "y": 16, w: 8, h: 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "pairs"
        expr: 'sum(rate(leftbehind_batch_size_sum{namespace=~"$namespace", job=~"$job"}[$__rate_interval])) / sum(rate(leftbehind_batch_size_count{namespace=~"$namespace", job=~"$job"}[$__rate_interval]))'
  - id: 10
    title: Calls
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 24, w: 8, h: 8}
    fieldConfig: {defaults: {unit: reqps, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{outcome}}"
        expr: 'sum by (outcome) (rate(leftbehind_calls_total{namespace=~"$namespace", job=~"$job"}[$__rate_interval]))'
  - id: 11
    title: Failed attempts a minute, and dead letters
    type: timeseries
    datasource: *source
    gridPos: {x: 8, "y": 24, w: 8, h: 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{stream}}"
        expr: '60 * sum by (stream) (rate(leftbehind_failures_total{namespace=~"$namespace", job=~"$job"}[$__rate_interval]))'
      - refId: B
        legendFormat: "dead letters kept"
        expr: 'max(leftbehind_dead_letters{namespace=~"$namespace", job=~"$job"})'
  - id: 12
    title: Ready processes
    type: timeseries
    datasource: *source
    gridPos: {x: 16, "y": 24, w: 8, h: 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{component}}"
        expr: 'max by (component) (leftbehind_ready_processes{namespace=~"$namespace", job=~"$job"})'
