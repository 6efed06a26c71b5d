{{- if and .Values.tls.mutual (not .Values.tls.enabled) }}
{{- fail "tls.mutual needs tls.enabled" }}
{{- end }}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $name := include "leftbehind.name" . }}
{{- $hosts := list "localhost" }}
{{- $addresses := list "127.0.0.1" }}
{{- range .Values.tls.hosts }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $hosts = append $hosts . }}{{ end }}
{{- end }}
{{- range concat (keys .Values.services | sortAlpha) (list "redis" "metrics") }}
{{- $host := printf "%s-%s" $name . }}
{{- $inNamespace := printf "%s.%s" $host $.Release.Namespace }}
{{- $hosts = concat $hosts (list $host $inNamespace (print $inNamespace ".svc") (print $inNamespace ".svc.cluster.local")) }}
{{- end }}
{{- $digest := list $hosts $addresses | toJson | sha256sum }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "leftbehind.tlsSecretName" .) }}
{{- $data := $kept.data }}
{{- if ne $digest (dig "metadata" "annotations" "checksum/hosts" "" $kept) }}
{{- /* The authority stays when the names change, so clients go on trusting it. */}}
{{- $ca := "" }}
{{- if $data }}
{{- $ca = buildCustomCert (get $data "ca.crt") (get $data "ca.key") }}
{{- else }}
{{- $ca = genCA (print $name " CA") 3650 }}
{{- end }}
{{- $cert := genSignedCert $name $addresses $hosts 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "ca.key" (b64enc $ca.Key) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "leftbehind.metadata" (list . "tls") | nindent 2 }}
  annotations:
    checksum/hosts: {{ $digest }}
    helm.sh/resource-policy: keep
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
