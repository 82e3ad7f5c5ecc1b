package ipmode

import (
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

// noteKind records which kind of load balancer is at the Service's addresses, where an edit could later hide that.
// Only new addresses turn a pass-through one into a proxy. A successful sync can show the reverse.
func (s *subject) noteKind() {
	if s.sel.Provider == nil {
		return
	}
	if !s.reading.PathEditable || !s.seen.isAt(s.svc) {
		s.seen.Kind, s.seen.Addresses = "", nil
	}
	if !s.reading.PathEditable || !HasIP(s.svc) {
		return
	}
	stated := s.statedKind()
	switch {
	case s.seen.Kind == "" && (s.sync.Outcome == "" || s.sync.Outcome == SyncSucceeded):
		s.seen.Kind = stated
	case s.seen.Kind == kindProxying && stated == kindPassThrough && s.proves(string(kindPassThrough)):
		s.seen.Kind = kindPassThrough
	}
	if s.seen.Kind != "" {
		s.seen.Addresses = provider.StatusIPs(s.svc)
	}
}

// statedKind is empty for a pass-through load balancer that is only assumed: stating its type corrects that.
func (s *subject) statedKind() kind {
	switch {
	case s.reading.Path == provider.PathProxying:
		return kindProxying
	case s.reading.Path == provider.PathPassThrough && !s.reading.PathAssumed:
		return kindPassThrough
	}
	return ""
}

// passesThrough reports whether Proxy would cut off outside traffic.
func (s *subject) passesThrough() bool {
	if s.seen.Kind != "" {
		return s.seen.Kind == kindPassThrough
	}
	return s.reading.Path == provider.PathPassThrough && (!s.reading.PathAssumed || !Held(s.svc))
}

func (s *subject) passThrough() Decision {
	decision := Decision{Action: Revert, Reason: ReasonPassThrough,
		Message: "the load balancer passes packets through, so Proxy would cut off outside traffic"}
	switch {
	case s.reading.Path != provider.PathPassThrough:
		decision.Reason = ReasonWasPassThrough
		decision.Message = "the load balancer at this address passes packets through, whatever the Service now says, " +
			"so Proxy would cut off outside traffic; undo the edit, or create a new Service to get a proxy"
	case s.reading.PathAssumed && s.seen.Kind == "":
		decision.Message = "the controller's default load balancer passes packets through, so Proxy would cut off " +
			"outside traffic; if this one is a proxy, state its type on the Service or set providerVersion"
	}
	return decision
}

// wasProxying is the decision for a proxy whose Service now reads as pass-through.
func (s *subject) wasProxying() Decision {
	const cause = "the load balancer at this address is a proxy, and an edit does not convert one; "
	if s.waiting {
		return Decision{Action: Keep, Reason: ReasonAwaitingSync, Message: cause + "undo the edit, or create a new Service"}
	}
	return Decision{Action: Keep, Reason: ReasonUnknownLoadBalancer, Message: cause + "state its type on the Service again"}
}

// ifKindIsKnown lets a new Hold stand only once the Service can be believed about its kind.
func (s *subject) ifKindIsKnown(hold Decision) Decision {
	switch {
	case hold.Action != Hold || !s.reading.PathEditable || s.seen.Kind != "" || !HasIP(s.svc) || Held(s.svc):
		return hold
	case s.sync.Outcome == SyncUnseen:
		return Decision{Action: Keep, Reason: ReasonNotSynced, Message: "lbshim has not seen how the last sync ended yet"}
	}
	return Decision{Action: Keep, Reason: ReasonLastSyncFailed, Message: "the cloud controller's last sync has not " +
		"succeeded, so the load balancer may still pass packets through; fix what the Service's Events report, " +
		"or set " + api.AnnotationIPMode + ": Proxy if you know that it is a proxy"}
}
