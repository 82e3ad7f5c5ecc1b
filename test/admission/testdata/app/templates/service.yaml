apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  annotations: {{ toJson (.Values.annotations | default dict) }}
spec:
  type: {{ .Values.type | default "LoadBalancer" }}
  {{- if ne (toString .Values.type) "ClusterIP" }}
  {{- with .Values.class }}
  loadBalancerClass: {{ . }}
  {{- end }}
  # Stated even when it is the default, as many charts do.
  externalTrafficPolicy: {{ .Values.trafficPolicy | default "Cluster" }}
  {{- end }}
  ports:
    - {name: web, port: 80}
