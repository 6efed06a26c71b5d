# About 100,000 taxis: Sentinel, GPUs through KubeRay, KEDA, and a model of the fleet's own.
secrets: {existingSecret: leftbehind-secrets}
settings:
  max_backlog: 200000
  batch_size: 32
  otlp_endpoint: http://collector.telemetry:4317
  trace_share: 0.01
model: {name: "s3://fleet-models/2027-01"}
photos: {bucket: "s3://fleet-photos/leftbehind"}
s3: {endpoint: "https://s3.fleet.example", existingSecret: fleet-s3}
redis:
  external:
    sentinels: ["sentinel-0.redis.data.svc:26379", "sentinel-1.redis.data.svc:26379", "sentinel-2.redis.data.svc:26379"]
    sentinelMaster: leftbehind
    tls: true
    caSecret: redis-ca
services:
  capture: {replicas: 4}
  inference:
    replicas: 2
    # Here it only hands pairs to Ray.
    resources:
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 2Gi}
inference:
  upgrade: replace
  kuberay:
    enabled: true
    gpusPerReplica: 0.25
    minReplicas: 4
    maxReplicas: 16
    workerGroups:
      gpu:
        tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
autoscaling: {mode: keda}
monitoring: {serviceMonitor: true, alerts: true}
