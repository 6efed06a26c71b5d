{{- if eq .Values.autoscaling.mode "keda" }}
{{- $secret := include "leftbehind.secretName" . }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "leftbehind.metadata" (list . "redis") | nindent 2 }}
spec:
  # KEDA reads a key that the Secret lacks as empty.
  secretTargetRef:
    - {parameter: password, name: {{ $secret }}, key: redis-password}
    {{- if .Values.redis.external.sentinels }}
    - {parameter: sentinelPassword, name: {{ $secret }}, key: redis-sentinel-password}
    {{- end }}
    {{- if and (include "leftbehind.ownRedis" .) .Values.tls.enabled }}
    {{- range $parameter, $key := dict "ca" "ca.crt" "cert" "tls.crt" "key" "tls.key" }}
    - {parameter: {{ $parameter }}, name: {{ include "leftbehind.tlsSecretName" $ }}, key: {{ $key }}}
    {{- end }}
    {{- else if .Values.redis.external.caSecret }}
    - {parameter: ca, name: {{ quote .Values.redis.external.caSecret }}, key: ca.crt}
    {{- end }}
{{- end }}
