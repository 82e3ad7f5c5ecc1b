- alert: LbshimNoLeader
  expr: absent(lbshim_leader == 1)
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: No lbshim patcher is leading.
    description: A wrong ipMode is neither repaired nor reported. Run `lbshim doctor`.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#what-doctor-checks
- alert: LbshimWrongIPMode
  expr: max(lbshim_services{state="wrong"}) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: "{{ $value }} LoadBalancer Services have the wrong ipMode."
    description: Pods may fail to reach them. `lbshim status -A` names them.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#pods-cannot-reach-a-service-through-its-load-balancer
- alert: LbshimIPModeContested
  expr: sum(increase(lbshim_ipmode_contested_total[15m])) > 0
  labels: {severity: warning}
  annotations:
    summary: Another controller keeps undoing lbshim's ipMode.
    description: Events with the reason IPModeContested name the Services. Run `lbshim doctor` to see whether the status webhook is reached.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#ipmode-flips-between-vip-and-proxy
- alert: LbshimPoolNearlyFull
  expr: sum by (pool) (lbshim_pool_addresses{state="used"}) / sum by (pool) (lbshim_pool_addresses) > 0.9
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: The pool {{ $labels.pool }} is {{ $value | humanizePercentage }} full.
    description: A Service that needs an address from a full pool is denied. Add addresses to the pool.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/reference/pools.md
- alert: LbshimWebhookUnreachable
  expr: max(lbshim_webhook_reachable) == 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: The API server does not reach lbshim's webhook.
    description: Status writes go uncorrected, and Service changes that need lbshim are refused. Run `lbshim doctor`.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#the-api-server-does-not-reach-a-webhook
- alert: LbshimIPModeDropped
  expr: min(lbshim_ipmode_supported) == 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The API server drops ipMode.
    description: lbshim cannot set Proxy. It needs Kubernetes 1.30, or 1.29 with the LoadBalancerIPMode feature gate.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/troubleshooting.md#the-api-server-drops-ipmode
- alert: LbshimNewPolicyViolations
  # The second half is for a rule that is less than an hour old.
  expr: >-
    max by (rule) (lbshim_policy_violations) > min by (rule) (min_over_time(lbshim_policy_violations[1h]))
    or max by (rule) (lbshim_policy_violations) > 0 unless max by (rule) (last_over_time(lbshim_policy_violations[1h] offset 1h))
  for: 5m
  labels: {severity: info}
  annotations:
    summary: More Services break the rule {{ $labels.rule }}, now {{ $value }}.
    description: "`lbshim status -A --violations` names them."
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/guides/audit-to-enforce.md
- alert: LbshimExceptionEnding
  expr: 0 < max by (services, rules) (lbshim_policy_exception_end_timestamp_seconds) - time() < 7 * 86400
  labels: {severity: info}
  annotations:
    summary: The exception for {{ $labels.services }} from {{ $labels.rules }} ends in {{ $value | humanizeDuration }}.
    description: Those Services then count as violators, and cannot be made again as they are.
    runbook_url: https://github.com/lbshim/lbshim/blob/main/docs/reference/policy.md#exceptions
