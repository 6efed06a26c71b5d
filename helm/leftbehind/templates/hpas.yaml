{{- $mode := .Values.autoscaling.mode }}
{{- range $service, $own := .Values.services }}
{{- if and (ne $mode "none") (gt (int $own.replicas) (int $own.maxReplicas)) }}
{{- fail (printf "services.%s.replicas is more than its maxReplicas" $service) }}
{{- end }}
{{- $isRelay := and (eq $service "inference") $.Values.inference.kuberay.enabled }}
{{- if or (and (eq $mode "hpa") (not $isRelay)) (and (eq $mode "keda") (has $service (list "capture" "console"))) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "leftbehind.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "leftbehind.name" $ }}-{{ $service }}}
  minReplicas: {{ max 1 $own.replicas }}
  maxReplicas: {{ $own.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: {{ quote $.Values.autoscaling.cpuPerPod }}}
{{- end }}
{{- end }}
