{{- if .Values.inference.kuberay.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leftbehind.metadata" (list . "ray") | nindent 2 }}
data:
  ray_bootstrap_config.yaml: "{}"
{{- end }}
