{{- range $service, $own := .Values.services }}
{{- $it := list $ $service }}
{{- $isRelay := and (eq $service "inference") $.Values.inference.kuberay.enabled }}
{{- $runsRay := and (eq $service "inference") (not $isRelay) }}
{{- $runsModel := or $runsRay (eq $service "refine") }}
{{- $gpus := ternary (int $.Values.inference.gpus) 0 $runsRay }}
{{- $image := ternary (ternary "cuda" "cpu" (gt $gpus 0)) "slim" $runsModel }}
{{- $resources := deepCopy ($own.resources | default dict) }}
{{- if $gpus }}
{{- $resources = mergeOverwrite $resources (dict "limits" (dict "nvidia.com/gpu" $gpus)) }}
{{- end }}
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
      labels:
        {{- include "leftbehind.selector" $it | nindent 8 }}
        app.kubernetes.io/part-of: leftbehind-services
        {{- with $.Values.pods.labels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/secrets: {{ list $.Values.secrets $.Values.webhook | toJson | sha256sum }}
        {{- with $.Values.pods.annotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "leftbehind.podBasics" (list $ $own) | nindent 6 }}
      serviceAccountName: {{ include "leftbehind.name" $ }}
      automountServiceAccountToken: false
      # Lingering, draining, and Ray's shutdown.
      terminationGracePeriodSeconds: {{ add 30 (ceil ($.Values.settings.drain_seconds | default 10)) }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "leftbehind.selector" $it | nindent 14 }}
      {{- if and $runsModel (ne (toString $.Values.model.name) "default") }}
      # Each service tests its own networks. This tests them all, so no half of a model rolls out.
      initContainers:
        - name: check-model
          {{- include "leftbehind.image" (list $ $image) | nindent 10 }}
          args: [check-model, {{ include "leftbehind.model" $ | quote }}]
          env:
            {{- include "leftbehind.lastVariables" $ | default "[]" | trim | nindent 12 }}
          {{- include "leftbehind.containerSecurity" $ | nindent 10 }}
          resources:
            {{- toYaml ($.Values.services.refine.resources | default dict) | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            {{- include "leftbehind.modelMount" $ | nindent 12 }}
      {{- end }}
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
            - {name: scratch, mountPath: /tmp}
            {{- if $runsRay }}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- end }}
            {{- if $.Values.redis.external.caSecret }}
            - {name: redis-ca, mountPath: /redis-ca, readOnly: true}
            {{- end }}
            {{- if $runsModel }}
            {{- include "leftbehind.modelMount" $ | nindent 12 }}
            {{- end }}
            {{- include "leftbehind.tlsMount" $ | nindent 12 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- if $runsRay }}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 256Mi}}
        {{- end }}
        {{- with $.Values.redis.external.caSecret }}
        - {name: redis-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
        {{- if $runsModel }}
        {{- include "leftbehind.modelVolume" $ | nindent 8 }}
        {{- end }}
        {{- include "leftbehind.tlsVolume" $ | nindent 8 }}
{{- end }}
