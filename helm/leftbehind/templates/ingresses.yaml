{{- range $protocol := list "http" "grpc" }}
{{- $own := get $.Values.ingress $protocol }}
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
  {{- with $.Values.ingress.className }}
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
          - path: {{ ternary "/v1" "/" (eq $protocol "http") }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "leftbehind.name" $ }}-capture
                port: {name: {{ $protocol }}}
{{- end }}
{{- end }}
