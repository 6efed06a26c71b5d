{{- range $service, $own := .Values.services }}
{{- $it := list $ $service }}
{{- $isRelay := and (eq $service "inference") $.Values.inference.kuberay.enabled }}
{{- $runsRay := and (eq $service "inference") (not $isRelay) }}
{{- $runsModel := or $runsRay (eq $service "refine") (and (eq $service "capture") ($.Values.cameras).enabled) }}
{{- $gpus := ternary (int $.Values.inference.gpus) 0 $runsRay }}
{{- $image := ternary (ternary "cuda" "cpu" (gt $gpus 0)) "slim" $runsModel }}
{{- $resources := deepCopy ($own.resources | default dict) }}
{{- if $gpus }}
{{- $resources = mergeOverwrite $resources (dict "limits" (dict "nvidia.com/gpu" $gpus)) }}
{{- end }}
{{- $files := include "leftbehind.alertFiles" $it | fromJson }}
{{- $replace := and $runsRay (eq $.Values.inference.upgrade "replace") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "leftbehind.metadata" $it | nindent 2 }}
spec:
  {{- if or (eq $.Values.autoscaling.mode "none") $isRelay }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: {{ ternary 0 "25%" $replace }}, maxUnavailable: {{ ternary 1 0 $replace }}}
  selector:
    matchLabels:
      {{- include "leftbehind.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- $secrets := include "leftbehind.checksum" (list $.Values.secrets $.Values.webhook (ternary (list $.Values.mqtt $.Values.alerts) nil (has $service (list "notifier" "console")))) }}
      {{- include "leftbehind.podMetadata" (list $ $service (dict "app.kubernetes.io/part-of" "leftbehind-services") (dict "checksum/secrets" $secrets)) | nindent 6 }}
    spec:
      {{- include "leftbehind.podBasics" (list $ $own) | nindent 6 }}
      serviceAccountName: {{ include "leftbehind.serviceAccountName" $ }}
      automountServiceAccountToken: false
      # Lingering, draining, and Ray's shutdown.
      terminationGracePeriodSeconds: {{ add 20 (ceil ($.Values.settings.drain_seconds | default 10)) $.Values.service.lingerSeconds }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "leftbehind.selector" $it | nindent 14 }}
      containers:
        - name: {{ $service }}
          {{- include "leftbehind.image" (list $ $image) | nindent 10 }}
          args: [serve, {{ $service }}]
          env:
            {{- include "leftbehind.settings" $it | trim | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
            {{- if eq $service "capture" }}
            - {name: http, containerPort: 8080}
            {{- else if eq $service "console" }}
            - {name: console, containerPort: 8470}
            - {name: links, containerPort: 8471}
            {{- end }}
          # The port opens once the model is loaded and has passed its self-test.
          startupProbe:
            grpc: {port: 50052, service: liveness}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          livenessProbe:
            grpc: {port: 50052, service: liveness}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            timeoutSeconds: 5
          {{- include "leftbehind.containerSecurity" $ | nindent 10 }}
          resources:
            {{- toYaml $resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            {{- include "leftbehind.commonMounts" $ | nindent 12 }}
            {{- if $runsRay }}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- end }}
            {{- if $.Values.redis.external.caSecret }}
            - {name: redis-ca, mountPath: /redis-ca, readOnly: true}
            {{- end }}
            {{- if $runsModel }}
            {{- include "leftbehind.modelMount" $ | nindent 12 }}
            {{- end }}
            {{- range $name, $_ := $files }}
            - {name: {{ $name }}, mountPath: /{{ $name }}, readOnly: true}
            {{- end }}
            {{- include "leftbehind.tlsMount" $ | nindent 12 }}
      volumes:
        {{- include "leftbehind.commonVolumes" $ | nindent 8 }}
        {{- if $runsRay }}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        {{- end }}
        {{- with $.Values.redis.external.caSecret }}
        - {name: redis-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
        {{- if $runsModel }}
        {{- include "leftbehind.modelVolume" $ | nindent 8 }}
        {{- end }}
        {{- range $name, $source := $files }}
        - {{ merge (dict "name" $name) $source | toJson }}
        {{- end }}
        {{- include "leftbehind.tlsVolume" $ | nindent 8 }}
{{- end }}
