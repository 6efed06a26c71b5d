{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $ray := .Values.inference.kuberay }}
{{- $ownRedis := include "leftbehind.ownRedis" . }}
{{- $release := dict "podSelector" (dict "matchLabels" (include "leftbehind.selector" (list . "") | fromYaml)) }}
{{- $rayPods := dict "podSelector" (dict "matchLabels" (include "leftbehind.selector" (list . "ray") | fromYaml)) }}
{{- $components := keys .Values.services | sortAlpha | concat (list "check" "test") }}
{{- if $ownRedis }}{{ $components = append $components "redis" }}{{ end }}
{{- if $ray.enabled }}{{ $components = append $components "ray" }}{{ end }}
{{- range $component := $components }}
{{- $isService := hasKey $.Values.services $component }}
{{- $allGoOut := or (not $ownRedis) $.Values.photos.bucket $.Values.settings.otlp_endpoint }}
{{- $fetchesModel := and (has $component (list "inference" "refine")) (hasPrefix "s3://" (toString $.Values.model.name)) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "leftbehind.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "leftbehind.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if $isService }}
  ingress:
    - from: [{{ toJson $release }}]
      ports: [{port: 50051}]
    - ports: [{port: 9090}]
      {{- with $policy.monitoring }}
      from: {{ toJson . }}
      {{- end }}
    {{- with get (dict "capture" (list 50051 8080) "console" (list 8470 8471)) $component }}
    - ports: [{port: {{ first . }}}, {port: {{ last . }}}]
      {{- with $policy.clients }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- else if eq $component "redis" }}
  ingress:
    - ports: [{port: 6379}]
      from:
        - {{ mergeOverwrite (deepCopy $release) (dict "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/part-of" "leftbehind-services"))) | toJson }}
        {{- if eq $.Values.autoscaling.mode "keda" }}
        - namespaceSelector: {}
          podSelector: {matchLabels: {app: keda-operator}}
        {{- end }}
  {{- else if eq $component "ray" }}
  ingress:
    - from: [{{ toJson $rayPods }}]
    - from: [{{ toJson $release }}]
      ports: [{port: 9000}]
    # The operator deploys through the dashboard, and checks Serve's proxy.
    - from:
        - namespaceSelector: {}
          podSelector: {matchLabels: {app.kubernetes.io/component: kuberay-operator}}
      ports: [{port: 8265}, {port: 8000}]
  {{- end }}
  {{- if ne $component "redis" }}
  egress:
    - to: [{{ toJson $release }}, {{ toJson $rayPods }}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- /* Ray's autoscaler calls the Kubernetes API. */}}
    {{- if or (and $isService $allGoOut) $fetchesModel (and (eq $component "capture") ($.Values.cameras).enabled) (has $component (list "notifier" "ray" "check")) }}
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
