# The defaults run on any cluster that has a default storage class, with no operator.
# docs/operations.md explains installing, upgrading and sizing.

# In place of RELEASE-leftbehind, in the name of every resource.
fullnameOverride: ""

image:
  # Each image is REPOSITORY:TAG-slim, -cpu or -cuda, as `make images` names them.
  repository: leftbehind
  # The chart's appVersion if empty.
  tag: ""
  # Whole references in place of those, such as ones with a digest.
  slim: ""
  cpu: ""
  cuda: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Keys from docs/settings.md, such as `sensitivity: 0.3`, for every service. Those that the chart
# sets from other values are refused here.
settings: {}

webhook:
  # Where each verdict is sent. It is kept in the Secret, since it may hold a token.
  url: ""

mqtt:
  # mqtt://USER:PASSWORD@HOST/TOPIC or mqtts://..., where each verdict is published. It is kept in
  # the Secret.
  url: ""

# Alerts to people: see docs/alerts.md. Give each file with --set-file, as in alerts.rules=alerts.toml.
alerts:
  # It is kept in a Secret, since its channels hold passwords.
  rules: ""
  # A Secret of your own with the key alerts.toml. Restart the notifier when you change it.
  existingSecret: ""
  texts: ""

secrets:
  # A Secret of your own, in place of all below. Argo CD and `helm template` need one, since they
  # cannot look up what was generated before. Its keys: api-key, metrics-key, webhook-secret and,
  # where used, redis-password, redis-sentinel-password, inference-key, webhook-url, mqtt-url,
  # console-proxy-secret, old-api-key and old-webhook-secret.
  existingSecret: ""
  # Each of these is generated if empty, and then kept through upgrades.
  apiKey: ""
  metricsKey: ""
  webhookSecret: ""
  # Not generated for an outside Redis.
  redisPassword: ""
  redisSentinelPassword: ""
  # What the sign-on proxy sends, with settings.console_user_header.
  consoleProxySecret: ""
  # These go on working beside the new ones, for as long as they are set.
  oldApiKey: ""
  oldWebhookSecret: ""

tls:
  # For every API, the metrics and the chart's own Redis. Not for the way to a RayService, whose
  # gRPC proxy has no TLS.
  enabled: false
  # Clients must also show a certificate that ca.crt has signed.
  mutual: false
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes. The certificate must name
  # capture's and Redis's Services and localhost, and be fit for clients too. Generated if empty.
  existingSecret: ""
  # More names and addresses for the generated certificate.
  hosts: []

model:
  # `default`, s3://BUCKET/PATH, or a folder in the volume below. Give each model a path of its own.
  name: default
  # Any volume source, such as `persistentVolumeClaim: {claimName: models, readOnly: true}`.
  volume: {}

cameras:
  # Lets capture pull from cameras and watch them. It then runs the cpu image, and can reach what
  # networkPolicy.egress allows. Give it a tenth of a core for each camera that it watches.
  enabled: false

photos:
  # s3://BUCKET/PREFIX. If empty, photos are kept in Redis, which suits a trial. It can be set later,
  # but then neither changed nor rolled back.
  bucket: ""
  # The most that photos may take of Redis.
  budgetMb: 512

# For the buckets of photos and of models.
s3:
  # For a server other than Amazon's.
  endpoint: ""
  region: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without one, the pods use their
  # service account's or their node's role.
  existingSecret: ""

redis:
  # Add a patch version or a digest to pin it. Never go back to an older one: it may not read the file.
  image: redis:7
  maxMemoryMb: 1024
  # Unless set here, memory follows from maxMemoryMb.
  resources: {}
  # Fixed at installation.
  storage:
    existingClaim: ""
    size: 8Gi
    className: ""
  nodeSelector: {}
  tolerations: []
  # With a host or Sentinels, the chart runs no Redis. The password is secrets.redisPassword.
  external:
    host: ""
    port: 6379
    database: 0
    username: ""
    tls: false
    # A Secret with ca.crt, where no public authority has signed Redis's certificate.
    caSecret: ""
    # As HOST:PORT.
    sentinels: []
    sentinelMaster: mymaster

# Memory follows docs/drills.md: requests from everyday photos, and limits from the largest allowed.
# With autoscaling, `replicas` is the least.
services:
  capture:
    replicas: 2
    maxReplicas: 10
    resources:
      requests: {cpu: 100m, memory: 192Mi}
      limits: {memory: 2Gi}
  preprocess:
    replicas: 1
    maxReplicas: 20
    resources:
      requests: {cpu: 100m, memory: 192Mi}
      limits: {memory: 2Gi}
  watershed:
    replicas: 1
    maxReplicas: 20
    resources:
      requests: {cpu: 50m, memory: 192Mi}
      limits: {memory: 2Gi}
  inference:
    replicas: 1
    maxReplicas: 20
    resources:
      requests: {cpu: 250m, memory: 1280Mi}
      limits: {memory: 6Gi}
  refine:
    replicas: 1
    maxReplicas: 20
    resources:
      requests: {cpu: 100m, memory: 512Mi}
      limits: {memory: 2Gi}
  notifier:
    replicas: 1
    maxReplicas: 4
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 2Gi}
  console:
    replicas: 1
    maxReplicas: 4
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 3Gi}

# For every pod. A service, Redis and a Ray group can each have their own nodeSelector, tolerations,
# affinity, priorityClassName and runtimeClassName.
pods:
  annotations: {}
  labels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # These three are for the services and Ray, such as to add a private CA with SSL_CERT_FILE.
  env: []
  volumes: []
  volumeMounts: []
  # On OpenShift, set the three ids to null.
  securityContext:
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001

serviceAccount:
  # One of your own, in place of the chart's.
  name: ""
  # Such as the one that grants a cloud role.
  annotations: {}

inference:
  # GPUs for each inference pod, which runs a Ray of its own. Not used with kuberay.
  gpus: 0
  # `surge` starts the new before it stops the old. `replace` needs no spare GPUs: it stops the old
  # first, and pairs wait in Redis meanwhile.
  upgrade: surge
  # Runs the network in a RayService. It needs the KubeRay operator, 1.6 or newer.
  kuberay:
    enabled: false
    # Ray Serve's replicas. The workers follow them.
    minReplicas: 1
    maxReplicas: 4
    # A share of a GPU, or 0 to run on CPUs.
    gpusPerReplica: 1
    head:
      resources:
        requests: {cpu: 500m, memory: 2Gi}
        limits: {memory: 4Gi}
    # By name. Set one to null to remove it.
    workerGroups:
      gpu:
        minReplicas: 1
        maxReplicas: 4
        resources:
          requests: {cpu: "4", memory: 8Gi}
          limits: {memory: 12Gi, nvidia.com/gpu: 1}

autoscaling:
  # `none`, `hpa` (on CPU) or `keda` (on each stream's length; capture and the console have none,
  # and get an HPA).
  mode: none
  # CPU for each pod. Not a share of its request, which is only what a quiet pod needs.
  cpuPerPod: 700m
  messagesPerPod: 20

# Capture's Service.
service:
  type: ClusterIP
  annotations: {}
  loadBalancerSourceRanges: []
  # How long a pod that is leaving goes on answering. Raise it to what your load balancer needs.
  lingerSeconds: 10

ingress:
  className: ""
  # A Secret with the certificate for every host.
  tlsSecret: ""
  # Photos can have 32 MB, and many controllers need an annotation to take more than 1.
  http:
    host: ""
    annotations: {}
  # Most controllers need an annotation to speak gRPC to a back end.
  grpc:
    host: ""
    annotations: {}
  # The staff's pages, which also take photos of 32 MB. This sets console_url.
  console:
    host: ""
    # In place of the one above, such as for a controller that is not public.
    className: ""
    annotations: {}
  # The passengers' pages, which must be public. This sets link_url.
  links:
    host: ""
    className: ""
    annotations: {}

networkPolicy:
  enabled: true
  # Who may reach capture and the console, and who may reach the metrics, as NetworkPolicy peers.
  # Empty is anyone.
  clients: []
  monitoring: []
  # Egress rules for the pods that need something outside the release: alerts' receivers, a
  # bucket, an outside Redis, cameras or a trace collector. The other pods can reach only DNS and
  # the release.
  egress:
    - {}

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # On all three, for whatever selects them.
  labels: {}
