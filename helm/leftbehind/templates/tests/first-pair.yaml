apiVersion: v1
kind: Pod
metadata:
  name: {{ include "leftbehind.name" . }}-test
  namespace: {{ quote .Release.Namespace }}
  {{- include "leftbehind.podMetadata" (list . "test" dict (dict "helm.sh/hook" "test")) | nindent 2 }}
spec:
  {{- include "leftbehind.podBasics" (list . dict) | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  activeDeadlineSeconds: 240
  containers:
    - name: test
      {{- include "leftbehind.image" (list . "slim") | nindent 6 }}
      # A dry run: through all six services, with no alert and nothing kept.
      command:
        - sh
        - -exc
        - |
          until leftbehind status; do sleep 3; done
          cd "$(python -c 'from leftbehind.samples import PICTURES; print(PICTURES)')/bag"
          leftbehind compare before.jpg after.jpg --json --server "$LEFTBEHIND_SERVER" >/tmp/result
          grep '"verdict": "items"' /tmp/result
      env:
        - {name: LEFTBEHIND_SERVER, value: "{{ include "leftbehind.name" . }}-capture.{{ .Release.Namespace }}.svc:50051"}
        {{- include "leftbehind.secretSetting" (list . "api-key" false) | nindent 8 }}
        {{- include "leftbehind.tlsVariables" . | nindent 8 }}
      {{- include "leftbehind.containerSecurity" . | nindent 6 }}
      resources:
        requests: {cpu: 10m, memory: 128Mi}
        limits: {memory: 512Mi}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- include "leftbehind.tlsMount" . | nindent 8 }}
  volumes:
    - {name: scratch, emptyDir: {}}
    {{- include "leftbehind.tlsVolume" . | nindent 4 }}
