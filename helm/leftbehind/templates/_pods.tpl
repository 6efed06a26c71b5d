{{/* What the restricted Pod Security profile asks of a container, and a read-only root. */}}
{{- define "leftbehind.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A pod's labels and annotations. Takes (list $ COMPONENT MORE_LABELS MORE_ANNOTATIONS). */}}
{{- define "leftbehind.podMetadata" -}}
{{- $ := first . -}}
labels:
  {{- merge (include "leftbehind.selector" (slice . 0 2) | fromYaml) (index . 2) $.Values.pods.labels | toYaml | nindent 2 }}
{{- with merge (dict) (last .) $.Values.pods.annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Changes when a secret does, and is too short to check a guess against. */}}
{{- define "leftbehind.checksum" -}}
{{ toJson . | sha256sum | trunc 5 }}
{{- end }}

{{/* The start of every pod's spec. Takes (list $ PLACEMENT), a map that may say where it runs. */}}
{{- define "leftbehind.podBasics" -}}
{{- $ := first . -}}
{{- $placement := last . -}}
# A Service named leftbehind-... would give LEFTBEHIND_* variables, which are no settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  fsGroupChangePolicy: OnRootMismatch
  {{- with $.Values.pods.securityContext }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
{{- with get $placement $key | default (get $.Values.pods $key) }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* One variable. Takes (list NAME VALUE). Kubernetes would expand $(...) in the value. */}}
{{- define "leftbehind.variable" -}}
{{- $text := include "leftbehind.text" (last .) -}}
- {name: {{ first . }}, value: {{ $text | replace "$" "$$" | quote }}}
{{- end }}

{{/* One setting from the Secret. Takes (list $ KEY IS_OPTIONAL). */}}
{{- define "leftbehind.secretSetting" -}}
- name: LEFTBEHIND_{{ index . 1 | upper | replace "-" "_" }}
  valueFrom:
    secretKeyRef: {name: {{ include "leftbehind.secretName" (first .) }}, key: {{ index . 1 }}, optional: {{ last . }}}
{{- end }}

{{/* A container's `env` so far, then what obstore reads. */}}
{{- define "leftbehind.lastVariables" -}}
{{- with .Values.s3.region }}
{{ include "leftbehind.variable" (list "AWS_REGION" .) }}
{{- end }}
{{- with .Values.s3.endpoint }}
{{ include "leftbehind.variable" (list "AWS_ENDPOINT" .) }}
{{ include "leftbehind.variable" (list "AWS_ALLOW_HTTP" (hasPrefix "http://" .)) }}
{{- end }}
{{- with $secret := .Values.s3.existingSecret }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ . }}
  valueFrom:
    secretKeyRef: {name: {{ $secret | quote }}, key: {{ . }}}
{{- end }}
{{- end }}
{{- with .Values.pods.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* With these, `leftbehind` works as a client too, inside any of the pods. */}}
{{- define "leftbehind.tlsVariables" -}}
{{- if .Values.tls.enabled }}
- {name: LEFTBEHIND_TLS_CERT_FILE, value: /tls/tls.crt}
- {name: LEFTBEHIND_TLS_KEY_FILE, value: /tls/tls.key}
- {name: LEFTBEHIND_TLS_CA_FILE, value: /tls/ca.crt}
{{- if .Values.tls.mutual }}
- {name: LEFTBEHIND_TLS_CLIENT_CA_FILE, value: /tls/ca.crt}
{{- end }}
{{- end }}
{{- end }}

{{- define "leftbehind.tlsVolume" -}}
{{- if .Values.tls.enabled }}
- name: tls
  secret:
    secretName: {{ include "leftbehind.tlsSecretName" . }}
    defaultMode: 0440
    # Not the authority's key, which a generated Secret also holds.
    items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}, {key: ca.crt, path: ca.crt}]
{{- end }}
{{- end }}

{{- define "leftbehind.tlsMount" -}}
{{- if .Values.tls.enabled }}
- {name: tls, mountPath: /tls, readOnly: true}
{{- end }}
{{- end }}

{{- define "leftbehind.modelVolume" -}}
{{- with .Values.model.volume }}
- name: models
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "leftbehind.modelMount" -}}
{{- if .Values.model.volume }}
- {name: models, mountPath: /models, readOnly: true}
{{- end }}
{{- end }}

{{- define "leftbehind.commonVolumes" -}}
- {name: scratch, emptyDir: {}}
{{- with .Values.pods.volumes }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "leftbehind.commonMounts" -}}
- {name: scratch, mountPath: /tmp}
{{- with .Values.pods.volumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The files about alerts that a service reads, as a JSON map of volumes. Takes (list $ SERVICE). */}}
{{- define "leftbehind.alertFiles" -}}
{{- $ := first . -}}
{{- $alerts := $.Values.alerts | default dict -}}
{{- $name := include "leftbehind.name" $ -}}
{{- $files := dict -}}
{{- /* The rules hold passwords, and the console faces the public. */ -}}
{{- if and (eq (last .) "notifier") (or $alerts.rules $alerts.existingSecret) -}}
{{- $_ := set $files "alerts" (dict "secret" (dict "secretName" ($alerts.existingSecret | default (print $name "-alerts")))) -}}
{{- end -}}
{{- if and (has (last .) (list "notifier" "console")) $alerts.texts -}}
{{- $_ := set $files "texts" (dict "configMap" (dict "name" (print $name "-texts"))) -}}
{{- end -}}
{{ toJson $files }}
{{- end }}
