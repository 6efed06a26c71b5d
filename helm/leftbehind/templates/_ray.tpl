{{/* The RayService's name. With `replace`, a changed cluster is another RayService: Helm deletes
the old one, whose GPUs then go to the new one's workers. Changing it in place would have KubeRay
run both clusters at once. */}}
{{- define "leftbehind.rayName" -}}
{{ include "leftbehind.name" . }}-ray
{{- if eq .Values.inference.upgrade "replace" }}-{{ include "leftbehind.rayCluster" . | sha256sum | trunc 6 }}{{ end }}
{{- end }}

{{/* The template of a Ray pod. Takes (list $ GROUP IS_HEAD). */}}
{{- define "leftbehind.rayPod" -}}
{{- $ := first . -}}
{{- $group := index . 1 -}}
{{- $isHead := last . -}}
metadata:
  {{- /* KubeRay applies new bounds only if something else changes with them. */}}
  {{- $bounds := ternary dict (dict "leftbehind/bounds" (toJson (pick $group "minReplicas" "maxReplicas"))) $isHead }}
  {{- include "leftbehind.podMetadata" (list $ "ray" dict $bounds) | nindent 2 }}
spec:
  {{- include "leftbehind.podBasics" (list $ $group) | nindent 2 }}
  {{- /* KubeRay gives the head an account of its own, with which the autoscaler adds pods. */}}
  {{- if not $isHead }}
  serviceAccountName: {{ include "leftbehind.serviceAccountName" $ }}
  automountServiceAccountToken: false
  {{- end }}
  containers:
    - name: ray
      {{- $onGpus := and (not $isHead) (gt (float64 $.Values.inference.kuberay.gpusPerReplica) 0.0) }}
      {{- include "leftbehind.image" (list $ (ternary "cuda" "cpu" $onGpus)) | nindent 6 }}
      env:
        - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
        # Fewer hops between threads, which cost more than a small model does.
        - {name: RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD, value: "0"}
        - {name: RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP, value: "0"}
        {{- include "leftbehind.secretSetting" (list $ "inference-key" false) | nindent 8 }}
        {{- include "leftbehind.lastVariables" $ | nindent 8 }}
      ports:
        - {name: serve, containerPort: 8000}
        - {name: serve-grpc, containerPort: 9000}
        {{- if $isHead }}
        - {name: gcs-server, containerPort: 6379}
        - {name: dashboard, containerPort: 8265}
        {{- end }}
      {{- include "leftbehind.containerSecurity" $ | nindent 6 }}
      resources:
        {{- toYaml $group.resources | nindent 8 }}
      volumeMounts:
        {{- include "leftbehind.commonMounts" $ | nindent 8 }}
        # Without this file in its home, Ray asks the cloud's metadata address which cloud it is.
        - {name: ray-home, mountPath: /tmp/ray_bootstrap_config.yaml, subPath: ray_bootstrap_config.yaml}
        {{- if not $isHead }}
        {{- include "leftbehind.modelMount" $ | nindent 8 }}
        {{- end }}
  volumes:
    {{- include "leftbehind.commonVolumes" $ | nindent 4 }}
    - {name: ray-home, configMap: {name: {{ include "leftbehind.name" $ }}-ray}}
    {{- if not $isHead }}
    {{- include "leftbehind.modelVolume" $ | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "leftbehind.rayCluster" -}}
{{- $ray := .Values.inference.kuberay -}}
rayVersion: 2.61.0
# Whoever reaches Ray can run code on it.
authOptions: {mode: token}
enableInTreeAutoscaling: true
autoscalerOptions:
  {{- include "leftbehind.containerSecurity" . | nindent 2 }}
  volumeMounts:
    {{- include "leftbehind.commonMounts" $ | nindent 4 }}
headGroupSpec:
  # No replica runs on the head.
  rayStartParams: {num-cpus: "0"}
  template:
    {{- include "leftbehind.rayPod" (list . $ray.head true) | nindent 4 }}
workerGroupSpecs:
  {{- range $name, $group := $ray.workerGroups }}
  {{- if $group }}
  {{- if and (dig "resources" "limits" "nvidia.com/gpu" 0 $group) (eq (float64 $ray.gpusPerReplica) 0.0) }}
  {{- fail (printf "gpusPerReplica is 0, so the GPUs of the worker group %s would lie idle" $name) }}
  {{- end }}
  - groupName: {{ quote $name }}
    minReplicas: {{ $group.minReplicas }}
    maxReplicas: {{ $group.maxReplicas }}
    rayStartParams: {}
    template:
      {{- include "leftbehind.rayPod" (list $ $group false) | nindent 6 }}
  {{- end }}
  {{- end }}
{{- end }}
