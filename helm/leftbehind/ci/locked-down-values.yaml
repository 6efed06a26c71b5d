# Mutual TLS, narrow network policies, and KubeRay on CPUs.
tls: {enabled: true, mutual: true, hosts: [rides.fleet.example, 192.0.2.7]}
settings: {console_user_header: X-Forwarded-Email}
secrets: {consoleProxySecret: change-this-to-a-long-secret}
image: {pullSecrets: [fleet-registry]}
pods:
  labels: {team: dispatch}
  annotations: {example.com/owner: dispatch}
  env: [{name: SSL_CERT_FILE, value: /trust/bundle.pem}]
  volumes: [{name: trust, configMap: {name: fleet-trust}}]
  volumeMounts: [{name: trust, mountPath: /trust}]
redis:
  storage: {existingClaim: encrypted}
networkPolicy:
  clients:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: dispatch}
  monitoring:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    - to: [{ipBlock: {cidr: 10.0.0.0/8}}]
inference:
  kuberay:
    enabled: true
    gpusPerReplica: 0
    workerGroups:
      gpu: null
      cpu:
        minReplicas: 1
        maxReplicas: 2
        resources:
          requests: {cpu: "2", memory: 3Gi}
autoscaling: {mode: keda}
monitoring: {serviceMonitor: true}
