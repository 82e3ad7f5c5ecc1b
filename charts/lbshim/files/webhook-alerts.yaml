- alert: LbshimWebhookDown
  expr: absent(lbshim_certificate_expiry_timestamp_seconds)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No lbshim webhook is serving.
    description: Status writes go uncorrected, and Service changes that need lbshim are refused. Run `lbshim doctor`.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#no-webhook-runs
- alert: LbshimWebhookErrors
  expr: sum by (webhook) (rate(lbshim_admission_reviews_total{result=~"error|busy"}[5m])) > 0
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: The {{ $labels.webhook }} webhook keeps failing.
    description: The webhook container's log gives the cause.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#the-webhook-keeps-failing
- alert: LbshimCertificateExpiring
  expr: min(lbshim_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: lbshim's serving certificate expires in {{ $value | humanizeDuration }}.
    description: It has not been renewed, or the caBundle does not hold the new CA. Run `lbshim doctor`.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/install.md#certificates
