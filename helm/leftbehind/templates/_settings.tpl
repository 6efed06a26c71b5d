{{- define "leftbehind.redisUrl" -}}
{{- $outside := .Values.redis.external -}}
{{- $address := include "leftbehind.redisAddress" . -}}
{{- if not (include "leftbehind.ownRedis" .) -}}
{{ ternary "rediss" "redis" $outside.tls }}://{{ with $outside.username }}{{ urlquery . }}@{{ end }}{{ $address }}/{{ int $outside.database }}
{{- if and $outside.tls $outside.caSecret }}?ssl_ca_certs=/redis-ca/ca.crt{{ end -}}
{{- else if .Values.tls.enabled -}}
rediss://{{ $address }}?ssl_ca_certs=/tls/ca.crt&ssl_certfile=/tls/tls.crt&ssl_keyfile=/tls/tls.key
{{- else -}}
redis://{{ $address }}
{{- end -}}
{{- end }}

{{/* A service's `env`. Takes (list $ SERVICE). */}}
{{- define "leftbehind.settings" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $values := $.Values -}}
{{- $settings := dict
  "health_port" 50052
  "metrics_port" 9090
  "data_dir" "/tmp/data"
  "redis_url" (include "leftbehind.redisUrl" $)
  "photo_store" ($values.photos.bucket | default "redis")
  "photo_budget_mb" $values.photos.budgetMb
-}}
{{- with $values.redis.external.sentinels }}
{{- $_ := set $settings "redis_sentinels" (join "," .) }}
{{- $_ := set $settings "redis_sentinel_master" $values.redis.external.sentinelMaster }}
{{- end }}
{{- if or (has $service (list "inference" "refine")) (eq $service (include "leftbehind.model" $)) }}
{{- $_ := set $settings "model" (include "leftbehind.model" $) }}
{{- end }}
{{- $secrets := dict "api-key" false "metrics-key" false "old-api-key" true }}
{{- $_ := set $secrets "redis-password" (not (include "leftbehind.ownRedis" $)) }}
{{- $_ := set $secrets "redis-sentinel-password" true }}
{{- range $name, $_ := include "leftbehind.alertFiles" . | fromJson }}
{{- $_ := set $settings (print $name "_file") (printf "/%s/%s.toml" $name $name) }}
{{- end }}
{{- $own := deepCopy $values.settings }}
{{- range $key, $site := dict "console_url" "console" "link_url" "links" }}
{{- with (get $values.ingress $site | default dict).host }}
{{- $own = merge $own (dict $key (print "https://" .)) }}
{{- end }}
{{- end }}
{{- /* Only the console has the secret that this one needs beside it. */}}
{{- if ne $service "console" }}{{ $own = omit $own "console_user_header" }}{{ end }}
{{- if $own.console_user_header }}{{ $_ := set $secrets "console-proxy-secret" false }}{{ end }}
{{- if has $service (list "capture" "console") }}
{{- $_ := set $settings "linger_seconds" $values.service.lingerSeconds }}
{{- else if eq $service "notifier" }}
{{- $secrets = merge $secrets (dict "webhook-url" true "mqtt-url" true "old-webhook-secret" true "webhook-secret" false) }}
{{- else if and (eq $service "inference") $values.inference.kuberay.enabled }}
{{- $_ := set $settings "inference_address" (printf "%s-serve-svc:9000" (include "leftbehind.rayName" $)) }}
{{- /* Serve scales on the calls in flight, so there must be enough of them for every replica. */}}
{{- $_ := set $settings "inference_replicas" ($values.settings.inference_replicas | default $values.inference.kuberay.maxReplicas) }}
{{- $_ := set $secrets "inference-key" false }}
{{- end }}
{{- range $key, $value := merge $settings $own }}
{{ include "leftbehind.variable" (list (printf "LEFTBEHIND_%s" (upper $key)) $value) }}
{{- end }}
{{- range $key, $isOptional := $secrets }}
{{ include "leftbehind.secretSetting" (list $ $key $isOptional) }}
{{- end }}
{{- if $values.tls.enabled }}
- {name: LEFTBEHIND_SERVER, value: "localhost:50051"}
{{- end }}
{{- include "leftbehind.tlsVariables" $ }}
{{- include "leftbehind.lastVariables" $ }}
{{- end }}
