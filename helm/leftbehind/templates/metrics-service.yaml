# Apart from capture's Service, which may face the internet.
apiVersion: v1
kind: Service
metadata:
  {{- include "leftbehind.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # A pod that is not ready is the one to look at.
  publishNotReadyAddresses: true
  selector:
    {{- include "leftbehind.selector" (list . "") | nindent 4 }}
    app.kubernetes.io/part-of: leftbehind-services
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
