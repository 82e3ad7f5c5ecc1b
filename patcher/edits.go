package patcher

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// quietFor is how long a sync must stay the latest before it counts. Events are stored late, so one that began just
// before an edit can seem to follow it; the sync of the edit itself then starts at once.
const quietFor = time.Second

// edit is a Service's latest change that makes a cloud controller sync, as the leader saw it.
type edit struct {
	// seenAt is zero for a Service that the leader found as it is.
	seenAt time.Time
	// version is the Service's resourceVersion, and before the controller's latest sync at that moment.
	version string
	before  ipmode.Sync
	// earlierTriggers are those of the revisions that it and other edits replaced, until a decision has taken them in.
	earlierTriggers []config.Trigger
	// stillLatestAt is the newest resourceVersion that the handler has seen. The cache runs ahead of it.
	stillLatestAt string
	// lastEventAt is when a sync's Event last came.
	lastEventAt time.Time
}

func isEdit(old, svc *corev1.Service) bool {
	return old.Spec.Type != svc.Spec.Type || !maps.Equal(old.Annotations, svc.Annotations) ||
		!equality.Semantic.DeepEqual(old.Spec.Ports, svc.Spec.Ports)
}

// relate places the latest sync relative to the edit, and says how long it is until that sync counts.
func (e edit) relate(svc *corev1.Service, latest ipmode.Sync, sharesOrder bool, now time.Time) (ipmode.Sync, time.Duration) {
	latest.EarlierTriggers = e.earlierTriggers
	if wait := e.lastEventAt.Add(quietFor).Sub(now); wait > 0 {
		latest.Outcome = ipmode.SyncUnseen
		return latest, wait
	}
	if ipmode.Newer(svc.ResourceVersion, e.stillLatestAt) {
		// There may be a later edit. The handler brings us back.
		latest.Outcome = ipmode.SyncUnseen
		return latest, 0
	}
	follows := e.before.Outcome != ipmode.SyncUnseen && ipmode.Newer(latest.StartVersion, e.before.EndVersion)
	if sharesOrder {
		follows = ipmode.Newer(latest.StartVersion, e.version)
	}
	// The time rules out an Event that comes from the controller's backlog.
	latest.AfterEdit = follows && latest.Began.After(e.seenAt.Add(-ipmode.ClockSlack))
	return latest, 0
}

// edits is shared by the informers' handlers and the workers.
type edits struct {
	mu    sync.Mutex
	byUID map[types.UID]edit
}

func (e *edits) of(uid types.UID) edit {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byUID[uid]
}

func (e *edits) add(svc *corev1.Service, seenAt time.Time, latest ipmode.Sync, replacedTriggers []config.Trigger) {
	e.mu.Lock()
	defer e.mu.Unlock()
	earlier := e.byUID[svc.UID]
	triggers := slices.Concat(earlier.earlierTriggers, replacedTriggers)
	slices.Sort(triggers)
	e.byUID[svc.UID] = edit{
		seenAt: seenAt, version: svc.ResourceVersion, stillLatestAt: svc.ResourceVersion, before: latest,
		earlierTriggers: slices.Compact(triggers), lastEventAt: earlier.lastEventAt,
	}
}

// update reports whether the Service is known.
func (e *edits) update(uid types.UID, change func(*edit)) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	known, found := e.byUID[uid]
	if found {
		change(&known)
		e.byUID[uid] = known
	}
	return found
}

// stored drops the triggers that a decision has taken in, unless another edit has come since.
func (e *edits) stored(uid types.UID, decided edit) {
	e.update(uid, func(latest *edit) {
		if latest.version == decided.version {
			latest.earlierTriggers = nil
		}
	})
}

func (e *edits) forget(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.byUID, uid)
}
