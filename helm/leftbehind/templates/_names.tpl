{{/* Short enough for the suffixes that this chart, StatefulSets and KubeRay add. */}}
{{- define "leftbehind.name" -}}
{{- $name := ternary .Release.Name (printf "%s-leftbehind" .Release.Name) (contains "leftbehind" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $name }}{{ $name = print "lb-" $name }}{{ end -}}
{{- if gt (len $name) 36 }}{{ printf "%s-%s" (trunc 30 $name | trimSuffix "-") (sha256sum $name | trunc 5) }}{{ else }}{{ $name }}{{ end -}}
{{- end }}

{{/* These three take (list $ COMPONENT). An empty component means the whole release. */}}
{{- define "leftbehind.selector" -}}
{{- $ := first . -}}
app.kubernetes.io/instance: {{ $.Release.Name | quote }}
{{- /* KubeRay names its pods itself, and selects them by that. */}}
{{- if ne (last .) "ray" }}
app.kubernetes.io/name: leftbehind
{{- end }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "leftbehind.labels" -}}
{{- $ := first . -}}
{{ include "leftbehind.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "leftbehind.metadata" -}}
{{- $ := first . -}}
name: {{ list (include "leftbehind.name" $) (last .) | compact | join "-" }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "leftbehind.labels" . | nindent 2 }}
{{- end }}

{{/* A value as it was typed. toString would turn 20270115 into 2.0270115e+07. */}}
{{- define "leftbehind.text" -}}
{{ ternary . (toJson .) (kindIs "string" .) }}
{{- end }}

{{- define "leftbehind.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "leftbehind.name" .) }}
{{- end }}

{{/* Takes (list $ KIND), where the kind is slim, cpu or cuda. */}}
{{- define "leftbehind.image" -}}
{{- $ := first . -}}
{{- $tag := $.Values.image.tag | default $.Chart.AppVersion | include "leftbehind.text" -}}
image: {{ get $.Values.image (last .) | default (printf "%s:%s-%s" $.Values.image.repository $tag (last .)) | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
{{- end }}

{{- define "leftbehind.secretName" -}}
{{ .Values.secrets.existingSecret | default (include "leftbehind.name" .) }}
{{- end }}

{{- define "leftbehind.tlsSecretName" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "leftbehind.name" .)) }}
{{- end }}

{{/* Not empty if the chart runs Redis. */}}
{{- define "leftbehind.ownRedis" -}}
{{- if not (or .Values.redis.external.host .Values.redis.external.sentinels) }}true{{ end -}}
{{- end }}

{{- define "leftbehind.redisAddress" -}}
{{- $outside := .Values.redis.external -}}
{{- if include "leftbehind.ownRedis" . -}}
{{ include "leftbehind.name" . }}-redis.{{ .Release.Namespace }}.svc:6379
{{- else -}}
{{ $outside.host | default "master" }}:{{ int $outside.port }}
{{- end -}}
{{- end }}

{{- define "leftbehind.model" -}}
{{- $name := include "leftbehind.text" .Values.model.name -}}
{{- if or (has $name (list "default" "watershed")) (hasPrefix "s3://" $name) -}}
{{ $name }}
{{- else if .Values.model.volume -}}
/models/{{ $name }}
{{- else -}}
{{ fail "model.name is a folder, so model.volume must say where that lies" }}
{{- end -}}
{{- end }}
