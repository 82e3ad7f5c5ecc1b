// Package api declares every name that lbshim puts on the wire or matches there.
// Users' manifests and scripts, and other releases of lbshim, rely on each one.
package api

// Prefix starts each of lbshim's annotations, labels and conditions.
const Prefix = "lbshim.io/"

// The annotations that state an intent.
const (
	AnnotationProxyProtocol    = Prefix + "proxy-protocol"
	AnnotationL4Mode           = Prefix + "l4-mode"
	AnnotationPreserveClientIP = Prefix + "preserve-client-ip"
	AnnotationIPPool           = Prefix + "ip-pool"
)

// The other annotations on a Service.
const (
	// AnnotationIPMode overrides the decision: Proxy, VIP or IPModeIgnore.
	AnnotationIPMode = Prefix + "ip-mode"
	// AnnotationAllowDisruption accepts an edit that recreates the load balancer or loses its IP.
	AnnotationAllowDisruption = Prefix + "allow-disruption"
	// AnnotationApplied records what lbshim wrote.
	AnnotationApplied = Prefix + "applied"
	// AnnotationHandover is added and removed by `lbshim handover`, to make the cloud controller sync.
	AnnotationHandover = Prefix + "handover"
	// AnnotationProbe, in a dry run, makes each webhook answer with its ProbeWarning.
	AnnotationProbe = Prefix + "probe"
)

// IPModeIgnore is the value of AnnotationIPMode that makes lbshim leave ipMode alone.
const IPModeIgnore = "ignore"

// ConditionIPModeManaged is True while lbshim holds Proxy, with the trigger as its reason.
const ConditionIPModeManaged = Prefix + "IPModeManaged"

// ConditionEvidence holds, as JSON in its message, what lbshim has seen of the load balancer.
const ConditionEvidence = Prefix + "Evidence"

// The reasons of ConditionEvidence.
const (
	EvidenceRecorded = "Recorded"
	// EvidenceAwaitingSync asks the hold policy to replace it with EvidenceWroteVIP when it corrects a write.
	EvidenceAwaitingSync = "AwaitingSync"
	EvidenceWroteVIP     = "ControllerWroteVIP"
)

// CleanupFinalizer is on a Service from before its cloud controller builds a load balancer until it has removed it.
const CleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"
