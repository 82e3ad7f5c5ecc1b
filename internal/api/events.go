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
)

// EventSyncSucceeded is how Kubernetes' service controller, which cloud controllers share, ends a sync.
const EventSyncSucceeded EventReason = "EnsuredLoadBalancer"
