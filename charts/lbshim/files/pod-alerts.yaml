- alert: LbshimNotReady
  expr: lbshim_ready == 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The lbshim container at {{ $labels.instance }} runs and is not ready.
    description: Its pod gets no requests. Its /readyz gives the reason.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#a-pod-runs-and-is-not-ready
