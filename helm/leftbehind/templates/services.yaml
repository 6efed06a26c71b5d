{{- range $service, $_ := .Values.services }}
{{- $isDoor := eq $service "capture" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "leftbehind.metadata" (list $ $service) | nindent 2 }}
  {{- if and $isDoor $.Values.service.annotations }}
  annotations:
    {{- toYaml $.Values.service.annotations | nindent 4 }}
  {{- end }}
spec:
  type: {{ ternary $.Values.service.type "ClusterIP" $isDoor }}
  {{- if and $isDoor $.Values.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson $.Values.service.loadBalancerSourceRanges }}
  {{- end }}
  selector:
    {{- include "leftbehind.selector" (list $ $service) | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc{{ if not $.Values.tls.enabled }}, appProtocol: kubernetes.io/h2c{{ end }}}
    {{- if $isDoor }}
    - {name: http, port: 8080, targetPort: http, appProtocol: {{ ternary "https" "http" $.Values.tls.enabled }}}
    {{- else if eq $service "console" }}
    {{- range $name, $port := dict "console" 8470 "links" 8471 }}
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}, appProtocol: {{ ternary "https" "http" $.Values.tls.enabled }}}
    {{- end }}
    {{- end }}
{{- end }}
