package api

// EventReason is the reason of an Event about a Service.
type EventReason string

// The Events that lbshim writes.
const (
	EventSet       EventReason = "IPModeSet"
	EventRepaired  EventReason = "IPModeRepaired"
	EventReverted  EventReason = "IPModeReverted"
	EventReleased  EventReason = "IPModeReleased"
	EventContested EventReason = "IPModeContested"
	EventUnsure    EventReason = "IPModeUnsure"
	EventObserved  EventReason = "IPModeObserved"
	EventViolation EventReason = "PolicyViolation"
)

// The Events with which Kubernetes' service controller, which cloud controllers share, starts and ends a sync.
const (
	EventSyncStarted   EventReason = "EnsuringLoadBalancer"
	EventSyncSucceeded EventReason = "EnsuredLoadBalancer"
	EventSyncFailed    EventReason = "SyncLoadBalancerFailed"
)
