{{- if include "leftbehind.ownRedis" . }}
# Not headless: its address stays when the pod is replaced, so nobody waits for DNS.
apiVersion: v1
kind: Service
metadata:
  {{- include "leftbehind.metadata" (list . "redis") | nindent 2 }}
spec:
  selector:
    {{- include "leftbehind.selector" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- end }}
