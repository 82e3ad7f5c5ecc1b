apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  annotations: {{ toJson (.Values.annotations | default dict) }}
spec:
  type: LoadBalancer
  loadBalancerClass: {{ .Values.class }}
  # As many charts do.
  externalTrafficPolicy: Cluster
  ports:
    - {name: web, port: 80}
