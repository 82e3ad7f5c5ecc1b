# lbshim's config file: see docs/reference/configuration.md. Helm checks its fields and types, and lbshim the rest at
# start-up: after a bad change the new pods say what is wrong and stop, and the old ones keep serving.
config: {}

image:
  # No image is published. Build and push one with `make push`, and name it here.
  repository: lbshim
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Two, so that one answers while the other restarts.
replicaCount: 2
# debug, info, warn or error.
logLevel: info
# Replaces the name of every object. Empty means the release's name, with -lbshim unless it has that.
fullnameOverride: ""
# Added to every object.
commonLabels: {}

webhook:
  # Without the webhook there is no annotation policy, and the patcher can only repair
  # ipMode after the cloud controller has stored VIP.
  enabled: true
  # On private GKE the control plane reaches only 443 and 10250 until a firewall rule is added.
  port: 9443
  metricsPort: 8080
  # How long the API server waits on a create or an update. A pool's claim takes several writes.
  timeoutSeconds: 10
  # The same for a status write. Short, since a cloud controller waits this long when lbshim is unreachable.
  statusTimeoutSeconds: 3
  # How long a stopping pod goes on serving, while the API server learns that it is leaving.
  shutdownDelay: 5s
  # A ConfigMap in the release's namespace whose ca.crt must have signed every caller's certificate.
  # Name one only if your API server presents such a certificate: otherwise every call fails.
  clientCA:
    configMapName: ""
  extraArgs: []
  # No CPU limit: throttling would slow every Service write. The memory limit fits 20,000 Services.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 128Mi}

patcher:
  # Without the patcher nothing repairs older Services or missed writes, and no pool address is freed.
  enabled: true
  metricsPort: 8081
  # How long a pool address stays reserved for a create that never completed. Empty means 2m.
  claimGracePeriod: ""
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 128Mi}

# A PolicyReport (wgpolicyk8s.io/v1alpha2) in each namespace with violations, once something has installed that CRD.
policyReports:
  enabled: false

# A ClusterRole with which tenants can run `lbshim status` in their own namespace. It shows them the whole config.
readerRole:
  enabled: false
  # Whom to bind it to, such as {kind: Group, name: tenants}. Empty leaves the ClusterRoleBinding to you.
  subjects: []

# A MutatingAdmissionPolicy that keeps Proxy on managed Services while every replica is down.
holdPolicy:
  # It is rendered only where the API is served and config.ipMode.action is patch.
  enabled: true
  # Empty asks the cluster. `helm template` cannot, so name v1 or v1beta1 there.
  apiVersion: ""

certificates:
  # builtin: lbshim is its own CA, and needs nothing installed.
  # cert-manager: cert-manager issues the certificate and injects its CA.
  # secret: you keep the Secret named below current, and lbshim publishes its CA.
  mode: builtin
  # For the first two modes. Each is renewed after two thirds of its life.
  lifetime: 2160h
  caLifetime: 43800h
  # For cert-manager: an issuer of yours that fills ca.crt, as {name, kind, group}.
  # Empty makes a CA Issuer for this release.
  issuerRef: {}
  # For secret: a Secret in the release's namespace with tls.crt, tls.key and, if you like, ca.crt.
  secretName: ""

# For control planes that cannot reach pod IPs. The three ports must then be free on the node,
# and the namespace must allow privileged pods.
hostNetwork: false
# Environment variables for both containers.
extraEnv: []
podLabels: {}
podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes and zones where it can.
topologySpreadConstraints: []
# An existing PriorityClass, such as system-cluster-critical.
priorityClassName: ""
# A new pod must be ready before an old one stops: that is what makes a bad config harmless.
strategy:
  type: RollingUpdate
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}

# Both meet the restricted Pod Security Standard. On OpenShift set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Closes every port but the webhook's and the metrics'. Egress stays open, as the API server's address differs by cluster.
networkPolicy:
  enabled: false
  # NetworkPolicy peers. Empty means anyone: a managed control plane has no pod to select.
  webhookFrom: []
  metricsFrom: []

# The first two need the Prometheus Operator's CRDs. `labels` are those that your Prometheus or Grafana selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# `helm test` runs `lbshim doctor` under an account that exists only during the test.
helmTest:
  enabled: true
  # Where doctor makes its dry-run writes.
  probeNamespace: default
  # Lets doctor list pods and read the coredns ConfigMap in kube-system, to recognise the dataplane and hairpin-proxy.
  readKubeSystem: true
