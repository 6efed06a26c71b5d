{{- if include "leftbehind.ownRedis" . }}
{{- $it := list . "redis" }}
{{- $redis := .Values.redis }}
{{- if and (not .Values.photos.bucket) (gt (mul 2 .Values.photos.budgetMb) (int $redis.maxMemoryMb)) }}
{{- fail "photos.budgetMb may be at most half of redis.maxMemoryMb, which rides need as well" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "leftbehind.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "leftbehind.name" . }}-redis
  replicas: 1
  # With the default policy, a pod that cannot start would also block the rollback that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "leftbehind.selector" $it | nindent 6 }}
  # Nothing here changes with the chart's version, so that an upgrade leaves Redis running.
  template:
    metadata:
      {{- $password := include "leftbehind.checksum" .Values.secrets.redisPassword }}
      {{- include "leftbehind.podMetadata" (list . "redis" dict (dict "checksum/password" $password)) | nindent 6 }}
    spec:
      {{- include "leftbehind.podBasics" (list . $redis) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ $redis.image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --requirepass
            - $(REDISCLI_AUTH)
            {{- $options := dict
              "dir" "/data"
              "appendonly" "yes"
              "appendfsync" "always"
              "save" ""
              "maxmemory" (printf "%dmb" (int $redis.maxMemoryMb))
              "maxmemory-policy" "noeviction"
              "stream-node-max-entries" "1"
              "slowlog-max-len" "0"
              "unixsocket" "/tmp/probes.sock"
            }}
            {{- if .Values.tls.enabled }}
            {{- $options = merge $options (dict
              "port" "0"
              "tls-port" "6379"
              "tls-cert-file" "/tls/tls.crt"
              "tls-key-file" "/tls/tls.key"
              "tls-ca-cert-file" "/tls/ca.crt"
              "tls-auth-clients" (ternary "yes" "no" .Values.tls.mutual)
            ) }}
            {{- end }}
            {{- range $option, $value := $options }}
            - --{{ $option }}
            - {{ quote $value }}
            {{- end }}
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: {{ include "leftbehind.secretName" . }}, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          # Any answer will do for this one. While Redis loads its file, each is an error.
          livenessProbe:
            {{- if .Values.tls.enabled }}
            # Redis reads a renewed certificate only when it is told to.
            exec: {command: [redis-cli, -s, /tmp/probes.sock, config, set, tls-cert-file, /tls/tls.crt]}
            {{- else }}
            exec: {command: [redis-cli, -s, /tmp/probes.sock, ping]}
            {{- end }}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec: {command: [redis-cli, -e, -s, /tmp/probes.sock, ping]}
            periodSeconds: 2
            timeoutSeconds: 5
          {{- include "leftbehind.containerSecurity" . | nindent 10 }}
          resources:
            {{- /* A rewrite of the append-only file can take as much memory again. */}}
            {{- $needed := dict
              "requests" (dict "cpu" "100m" "memory" (printf "%dMi" (int $redis.maxMemoryMb)))
              "limits" (dict "memory" (printf "%dMi" (add 256 (mul 2 $redis.maxMemoryMb))))
            }}
            {{- mergeOverwrite $needed $redis.resources | toYaml | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            {{- include "leftbehind.tlsMount" . | nindent 12 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- include "leftbehind.tlsVolume" . | nindent 8 }}
  {{- with $redis.storage.existingClaim }}
        - {name: data, persistentVolumeClaim: {claimName: {{ quote . }}}}
  {{- else }}
  {{- /* Kubernetes would refuse the change only after Helm had made all the others. */}}
  {{- $live := lookup "apps/v1" "StatefulSet" .Release.Namespace (printf "%s-redis" (include "leftbehind.name" .)) }}
  {{- range dig "spec" "volumeClaimTemplates" list $live }}
  {{- $class := .spec.storageClassName | default "" }}
  {{- if or (ne .spec.resources.requests.storage $redis.storage.size) (ne $class $redis.storage.className) }}
  {{- fail (printf "redis.storage must stay as it was installed, with size %s and className %q. To grow the volume, edit its PersistentVolumeClaim" .spec.resources.requests.storage $class) }}
  {{- end }}
  {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $redis.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $redis.storage.size }}}
  {{- end }}
{{- end }}
