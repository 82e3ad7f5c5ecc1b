# Claims as the first release stored them. Every later release must read these: add to this file, never edit it.
apiVersion: coordination.k8s.io/v1
kind: LeaseList
items:
  - metadata:
      name: lbshim-ip-192.0.2.1
      labels: {lbshim.io/claim: v1, lbshim.io/pool: private}
      annotations:
        lbshim.io/state: bound
        lbshim.io/service-namespace: team-a
        lbshim.io/service-name: web
    spec:
      holderIdentity: 0b9d7c1e-5f0a-4c55-9d57-3f6e1a2b8c44
      renewTime: "2026-01-01T12:00:00.000000Z"
  - metadata:
      name: lbshim-ip-2001-0db8-0000-0000-0000-0000-0000-0000
      labels: {lbshim.io/claim: v1, lbshim.io/pool: private}
      annotations:
        lbshim.io/state: reserved
        lbshim.io/service-namespace: team-a
        lbshim.io/service-generate-name: job-
    spec:
      renewTime: "2026-01-01T12:00:00.000000Z"
