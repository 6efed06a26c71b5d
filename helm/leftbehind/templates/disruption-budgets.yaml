{{- range $service, $_ := .Values.services }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "leftbehind.metadata" (list $ $service) | nindent 2 }}
spec:
  # A lone pod may go too, since its work waits in Redis. That never blocks a node's drain.
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "leftbehind.selector" (list $ $service) | nindent 6 }}
{{- end }}
