package ipmode

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"
)

// proves reports whether a sync has succeeded that began after the edit which made the subject wait for it.
// Otherwise it records the wait.
func (s *subject) proves(awaited string) bool {
	if s.seen.Awaiting != awaited {
		s.seen.Synced, s.seen.since = "", time.Time{}
	}
	s.seen.Awaiting, s.waiting = awaited, true
	var proven bool
	switch since := s.seen.since; {
	case s.sync.wroteVIP:
		// A first write may end a sync that began before the edit. Syncs of one Service never overlap, so a second cannot.
		digest := s.settingsDigest()
		proven, s.seen.Synced = s.seen.Synced == digest, digest
	case s.sync.Outcome == SyncSucceeded:
		proven = s.sync.AfterEdit || !since.IsZero() && s.sync.Began.After(since.Add(ClockSlack))
	}
	s.waiting = !proven
	return proven
}

// settingsDigest covers all that the provider's reading depends on.
func (s *subject) settingsDigest() string {
	keys := maps.Clone(s.svc.Annotations)
	maps.DeleteFunc(keys, func(key, _ string) bool { return !s.sel.Provider.HasKey(key) })
	digest := sha256.New()
	// fmt sorts a map's keys.
	fmt.Fprintf(digest, "%q", keys)
	for i := range s.svc.Spec.Ports {
		fmt.Fprint(digest, s.svc.Spec.Ports[i].String())
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}
