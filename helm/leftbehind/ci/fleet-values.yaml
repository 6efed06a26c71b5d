# About 1,000 taxis: photos in a bucket, the chart's own Redis, CPUs only.
webhook: {url: "https://dispatch.example/hooks/leftbehind"}
cameras: {enabled: true}
photos: {bucket: "s3://fleet-photos/leftbehind"}
s3: {region: eu-west-1, existingSecret: fleet-s3}
redis:
  maxMemoryMb: 3072
  storage: {size: 16Gi, className: fast}
autoscaling: {mode: hpa}
ingress:
  className: public
  tlsSecret: fleet-example
  http: {host: rides.fleet.example}
  grpc: {host: grpc.fleet.example}
  console: {host: desk.fleet.example, className: office}
  links: {host: found.fleet.example}
alerts:
  existingSecret: fleet-alerts
  texts: |
    time_zone = "Europe/Dublin"
monitoring:
  serviceMonitor: true
  alerts: true
  dashboard: true
  labels: {release: prometheus}
