global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints:
  plain: {address: ":8000"}
  plain-proxy: {address: ":8001", proxyProtocol: {trustedIPs: [10.0.0.0/8]}}
  tls: {address: ":8002"}
  tls-proxy: {address: ":8003", proxyProtocol: {trustedIPs: [10.0.0.0/8]}}
ping: {manualRouting: true}
providers:
  file: {filename: /routers.yaml, watch: false}
