{{- if eq .Values.autoscaling.mode "keda" }}
{{- $outside := .Values.redis.external }}
{{- $ownRedis := include "leftbehind.ownRedis" . }}
{{- range $service, $own := omit .Values.services "capture" "console" (ternary "inference" "" .Values.inference.kuberay.enabled) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "leftbehind.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "leftbehind.name" $ }}-{{ $service }}}
  # Never none: a pod takes longer to start than a passenger takes to leave.
  minReplicaCount: {{ max 1 $own.replicas }}
  maxReplicaCount: {{ $own.maxReplicas }}
  triggers:
    {{- range $stream := ternary (list "notifier" "reviews" "webhook" "mqtt" "notices") (list $service) (eq $service "notifier") }}
    - type: {{ ternary "redis-streams" "redis-sentinel-streams" (empty $outside.sentinels) }}
      authenticationRef: {name: {{ include "leftbehind.name" $ }}-redis}
      metadata:
        {{- with $outside.sentinels }}
        addresses: {{ join "," . | quote }}
        sentinelMaster: {{ quote $outside.sentinelMaster }}
        {{- else }}
        address: {{ include "leftbehind.redisAddress" $ | quote }}
        {{- end }}
        {{- if not $ownRedis }}
        databaseIndex: {{ int $outside.database | quote }}
        {{- with $outside.username }}
        username: {{ quote . }}
        {{- end }}
        {{- end }}
        enableTLS: {{ ternary $outside.tls $.Values.tls.enabled (empty $ownRedis) | quote }}
        stream: leftbehind:stream:{{ $stream }}
        # A finished entry is deleted, so the length is the backlog, and the group's lag is wrong.
        # KEDA goes by the length only if no consumer group is named.
        streamLength: {{ int $.Values.autoscaling.messagesPerPod | quote }}
    {{- end }}
{{- end }}
{{- end }}
