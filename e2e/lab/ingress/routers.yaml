http:
  routers:
    plain: {entryPoints: [plain, plain-proxy], rule: "PathPrefix(`/`)", service: ping@internal}
    tls: {entryPoints: [tls, tls-proxy], rule: "PathPrefix(`/`)", service: ping@internal, tls: {}}
tls:
  stores:
    default:
      defaultCertificate: {certFile: /tls.pem, keyFile: /tls.pem}
