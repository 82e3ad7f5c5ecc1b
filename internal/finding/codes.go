package finding

import "slices"

// The lists hold every code, for the config to check against. A test keeps them equal to the declared ones.
var (
	refusals = []Code{
		"intent-malformed", "intent-unsupported", "intent-contradiction", "intent-no-provider", "intent-untranslated",
		"pool-full", "pool-family", "pool-address-taken", "pool-address-reserved", "pool-unavailable", "pool-exhausted",
	}
	notices = []Code{
		"intent-not-in-effect", "intent-taken-back", "intent-setting-kept", "intent-stranded",
		"default-skipped", "default-proxy-protocol", "default-restored",
		"applied-restored", "applied-unreadable", "leftover-removed", "pool-address-replaced", "pool-address-pending",
		"pool-reservation-unmet",
	}
	changes = []Code{
		"disruptive-change", "type-change", "load-balancer-removed", "proxy-protocol-change",
		"change-fails", "change-ignored", "risky-change", "port-left-behind",
	}
	faults = []Code{
		"intent-unknown-key", "unknown-field", "key-under-labels", "key-on-gateway-metadata",
		"invalid-name", "unquoted-value", "address-outside-pool", "backend-proxy-unused",

		"policy-proxy-protocol", "policy-l4-mode", "policy-client-ip", "policy-ip-pool", "policy-ip-mode",
		"policy-forbidden-annotation", "policy-annotation-value", "policy-required-annotation",
		"policy-adoption", "policy-unmapped-class", "policy-unknown-provider", "policy-quota",

		"invalid-value", "ignored-value", "missing-key", "invalid-combination", "wrong-kind-of-load-balancer",
		"unsupported-port", "unknown-key", "foreign-key", "deprecated-key", "key-too-new", "no-effect", "private-network",

		"name-collision", "address-in-use", "shared-load-balancer",

		"proxy-protocol-on-udp", "plaintext-to-tls-backend", "http-on-tls-port", "tls-on-http-port",
		"app-protocol-selects-l7", "source-ranges-block-pods", "hostname-on-pass-through", "hostname-dns-loop",
		"private-address-in-dns", "address-family-mismatch", "no-node-port", "local-policy-needs-pod", "name-too-long",
		"vip-bypasses-load-balancer", "hostname-workaround", "client-ip-not-preserved", "health-monitor-lost",
		"health-probe-path",

		BackendExpectsProxy, BackendRejectsProxy, PodsBypass, PodsCannotReach,
		"no-ready-pod", "backend-not-listening", "traffic-unknown",
	}
)

// Codes returns every code.
func Codes() []Code { return slices.Concat(refusals, notices, changes, faults) }

// AlwaysDenies is true of a refusal that protects traffic or addresses.
func (c Code) AlwaysDenies() bool { return slices.Contains(refusals, c) }

// NeverDenies is true of a notice of what lbshim did, or left undone, while it changed a Service.
func (c Code) NeverDenies() bool { return slices.Contains(notices, c) }

// IsOfAChange is true of a fault that only an edit of a live load balancer has.
func (c Code) IsOfAChange() bool { return slices.Contains(changes, c) }
