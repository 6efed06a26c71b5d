{{- if .Values.monitoring.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "leftbehind.metadata" (list . "") | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "leftbehind.selector" (list . "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 15s
      authorization:
        credentials: {name: {{ include "leftbehind.secretName" . }}, key: metrics-key}
      {{- if .Values.tls.enabled }}
      scheme: https
      tlsConfig:
        serverName: {{ include "leftbehind.name" . }}-capture.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "leftbehind.tlsSecretName" . }}, key: ca.crt}
      {{- end }}
{{- end }}
