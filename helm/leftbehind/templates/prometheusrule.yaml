{{- if .Values.monitoring.alerts }}
{{- $selector := printf "namespace=%q, job=\"%s-metrics\"" .Release.Namespace (include "leftbehind.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "leftbehind.metadata" (list . "") | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"leftbehind\"" $selector | nindent 2 }}
{{- end }}
