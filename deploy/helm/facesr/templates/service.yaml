# A gateway's pod is ready only while its gateway is, so no other pod gets a connection.
apiVersion: v1
kind: Service
metadata: {{- include "facesr.metadata" (list . "") | nindent 2 }}
spec:
  selector: {{- include "facesr.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
    - {name: grpc, port: 9000, targetPort: grpc, appProtocol: kubernetes.io/h2c}
