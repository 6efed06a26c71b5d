{{- $alerts := .Values.alerts | default dict }}
{{- if and $alerts.rules $alerts.existingSecret }}
{{- fail "give alerts.rules or alerts.existingSecret, not both" }}
{{- end }}
{{- with $alerts.rules }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "leftbehind.metadata" (list $ "alerts") | nindent 2 }}
data:
  alerts.toml: {{ b64enc . | quote }}
{{- end }}
{{- with $alerts.texts }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leftbehind.metadata" (list $ "texts") | nindent 2 }}
data:
  texts.toml: {{ toJson . }}
{{- end }}
