{{- range $protocol, $path := dict "http" "/v1" "grpc" "/" "console" "/" "links" "/i" }}
{{- $own := get $.Values.ingress $protocol | default dict }}
{{- if $own.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "leftbehind.metadata" (list $ $protocol) | nindent 2 }}
  {{- with $own.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $own.className | default $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Keys and photos never cross in the clear. With no Secret, the controller uses its own.
  tls:
    - hosts: [{{ quote $own.host }}]
      {{- with $.Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $own.host }}
      http:
        paths:
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "leftbehind.name" $ }}-{{ ternary "capture" "console" (has $protocol (list "http" "grpc")) }}
                port: {name: {{ $protocol }}}
{{- end }}
{{- end }}
