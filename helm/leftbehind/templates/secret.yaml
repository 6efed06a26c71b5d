{{- $given := .Values.secrets }}
{{- if and $given.existingSecret (or .Values.webhook.url (.Values.mqtt).url (omit $given "existingSecret" | values | compact)) }}
{{- fail "with secrets.existingSecret, the webhook's URL and every other secret must be in that Secret" }}
{{- end }}
{{- if and .Values.settings.console_user_header (not (or $given.existingSecret $given.consoleProxySecret)) }}
{{- fail "settings.console_user_header needs secrets.consoleProxySecret" }}
{{- end }}
{{- if not $given.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "leftbehind.name" .)).data | default dict }}
{{- $fresh := dict
  "api-key" (print "lb_" (randAlphaNum 43))
  "metrics-key" (print "lb_" (randAlphaNum 43))
  "inference-key" (print "lb_" (randAlphaNum 43))
  "webhook-secret" (print "whsec_" (randBytes 32))
}}
{{- if include "leftbehind.ownRedis" . }}
{{- $_ := set $fresh "redis-password" (randAlphaNum 43) }}
{{- end }}
{{- $chosen := dict
  "api-key" $given.apiKey
  "old-api-key" $given.oldApiKey
  "metrics-key" $given.metricsKey
  "inference-key" ""
  "webhook-url" .Values.webhook.url
  "mqtt-url" (.Values.mqtt).url
  "console-proxy-secret" $given.consoleProxySecret
  "webhook-secret" $given.webhookSecret
  "old-webhook-secret" $given.oldWebhookSecret
  "redis-password" $given.redisPassword
  "redis-sentinel-password" $given.redisSentinelPassword
}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "leftbehind.metadata" (list . "") | nindent 2 }}
  annotations:
    # Like Redis's volume, it outlasts `helm uninstall`.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := $chosen }}
  {{- if $value }}
  {{ $key }}: {{ toString $value | b64enc | quote }}
  {{- else if hasKey $fresh $key }}
  {{ $key }}: {{ get $kept $key | default (get $fresh $key | b64enc) | quote }}
  {{- end }}
  {{- end }}
{{- end }}
