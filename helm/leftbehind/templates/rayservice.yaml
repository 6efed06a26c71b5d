{{- $ray := .Values.inference.kuberay }}
{{- if $ray.enabled }}
{{- $batchSize := int (.Values.settings.batch_size | default 8) }}
{{- $onGpus := gt (float64 $ray.gpusPerReplica) 0.0 }}
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: {{ include "leftbehind.rayName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "leftbehind.labels" (list . "ray") | nindent 4 }}
spec:
  # The head is small, and must not carry photos.
  excludeHeadPodFromServeSvc: true
  # A change here, such as another model, is made in place, one replica after another.
  serveConfigV2: |
    grpc_options:
      port: 9000
      grpc_servicer_functions:
        - leftbehind.v1.inference_pb2_grpc.add_InferenceServiceServicer_to_server
    applications:
      - name: leftbehind
        import_path: leftbehind.inference.deployment:application
        args:
          model: {{ include "leftbehind.model" . | quote }}
          runtime: {{ ternary "torch" "onnx" $onGpus }}
          threads: {{ int (.Values.settings.threads | default 1) }}
          batch_size: {{ $batchSize }}
        deployments:
          - name: ChangeFinder
            ray_actor_options: {num_cpus: 1, num_gpus: {{ $ray.gpusPerReplica }}}
            max_surge_percent: {{ ternary 25 0 (eq .Values.inference.upgrade "surge") }}
            autoscaling_config:
              min_replicas: {{ $ray.minReplicas }}
              max_replicas: {{ $ray.maxReplicas }}
              target_ongoing_requests: {{ $batchSize }}
              upscale_delay_s: 10
  rayClusterConfig:
    {{- include "leftbehind.rayCluster" . | nindent 4 }}
{{- end }}
