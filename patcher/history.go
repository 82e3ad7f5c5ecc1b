package patcher

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/ipmode"
)

const (
	// A write that needs repeating within this time was undone, not merely outdated.
	undoneWithin = 2 * time.Second
	// freeRepeats lets a short burst of cloud controller syncs be repaired at once.
	freeRepeats = 2
	firstPause  = 2 * time.Second
	maxPause    = 2 * time.Minute
)

// history is what the leader remembers about one Service. The queue gives it to one worker at a time.
type history struct {
	uid types.UID
	// replacedVersion is the resourceVersion that our last write replaced.
	replacedVersion string
	explained       ipmode.Reason

	lastWrite    time.Time
	lastDecision ipmode.Decision
	// repeats counts the writes in a row that were undone; judged is set once the last write is counted.
	repeats         int
	judged          bool
	contestReported bool
}

func (h *history) wrote(now time.Time, decision ipmode.Decision) {
	h.lastWrite, h.lastDecision, h.judged = now, decision, false
}

// pause is how long to wait before a write, so as not to fight another controller. Letting go is never held up by a fight.
func (h *history) pause(now time.Time, decision ipmode.Decision) time.Duration {
	switch {
	case decision != h.lastDecision, !h.judged && now.Sub(h.lastWrite) >= undoneWithin:
		h.repeats, h.contestReported = 0, false
	case !h.judged:
		h.repeats++
	}
	h.judged = true
	if h.repeats <= freeRepeats {
		return 0
	}
	const maxDoublings = 8
	pause := min(firstPause<<min(h.repeats-freeRepeats-1, maxDoublings), maxPause)
	return h.lastWrite.Add(pause).Sub(now)
}

type histories struct {
	mu     sync.Mutex
	byName map[cache.ObjectName]*history
}

func (h *histories) of(svc *corev1.Service) *history {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := cache.MetaObjectToName(svc)
	if known := h.byName[name]; known != nil && known.uid == svc.UID {
		return known
	}
	h.byName[name] = &history{uid: svc.UID}
	return h.byName[name]
}

func (h *histories) forget(name cache.ObjectName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byName, name)
}
