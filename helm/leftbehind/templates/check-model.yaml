{{- if ne (include "leftbehind.model" .) "default" }}
{{- $refine := .Values.services.refine }}
# Each service tests its own networks as it starts. This tests them all before anything changes,
# so no half of a model rolls out, and no old pod is stopped for a model that will fail.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "leftbehind.name" . }}-check
  namespace: {{ quote .Release.Namespace }}
  {{- $hook := dict
    "helm.sh/hook" "pre-upgrade"
    "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded"
    "helm.sh/hook-output-log-policy" "hook-failed"
  }}
  {{- include "leftbehind.podMetadata" (list . "check" dict $hook) | nindent 2 }}
spec:
  {{- include "leftbehind.podBasics" (list . $refine) | nindent 2 }}
  serviceAccountName: {{ include "leftbehind.serviceAccountName" . }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: check-model
      {{- include "leftbehind.image" (list . "cpu") | nindent 6 }}
      args: [check-model, {{ include "leftbehind.model" . | quote }}]
      {{- with include "leftbehind.lastVariables" . }}
      env:
        {{- trim . | nindent 8 }}
      {{- end }}
      {{- include "leftbehind.containerSecurity" . | nindent 6 }}
      resources:
        {{- toYaml ($refine.resources | default dict) | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        {{- include "leftbehind.commonMounts" $ | nindent 8 }}
        {{- include "leftbehind.modelMount" . | nindent 8 }}
  volumes:
    {{- include "leftbehind.commonVolumes" $ | nindent 4 }}
    {{- include "leftbehind.modelVolume" . | nindent 4 }}
{{- end }}
