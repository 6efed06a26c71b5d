# One GPU and no operator, with a model on a volume and a hosted Redis.
inference: {gpus: 1, upgrade: replace}
services:
  inference:
    nodeSelector: {accelerator: nvidia}
    runtimeClassName: nvidia
model:
  name: tuned-3
  volume:
    persistentVolumeClaim: {claimName: models, readOnly: true}
redis:
  external: {host: redis.fleet.example, port: 6380, username: leftbehind, database: 2, tls: true}
secrets: {redisPassword: "an example"}
service: {type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24]}
serviceAccount: {name: leftbehind-with-a-role}
tls: {enabled: true, existingSecret: from-cert-manager}
networkPolicy: {enabled: false}
