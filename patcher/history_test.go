package patcher

import (
	"testing"
	"time"

	"github.com/lbshim/lbshim/internal/ipmode"
)

// fight plays a rival that undoes each write after a delay, and counts our writes.
func fight(delay, span time.Duration) (writes int) {
	var past history
	start := time.Unix(1000, 0)
	for now := start; now.Before(start.Add(span)); {
		if pause := past.pause(now, ipmode.Decision{Action: ipmode.Hold}); pause > 0 {
			now = now.Add(pause)
			continue
		}
		past.wrote(now, ipmode.Decision{Action: ipmode.Hold})
		writes++
		now = now.Add(delay)
	}
	return writes
}

func TestAnyFightStaysUnderOneWriteASecond(t *testing.T) {
	for delay := time.Millisecond; delay < 5*time.Second; delay = delay * 3 / 2 {
		for _, span := range []time.Duration{5 * time.Second, time.Minute, time.Hour} {
			if writes := fight(delay, span); float64(writes) >= span.Seconds() {
				t.Errorf("%d writes in %v against a rival that takes %v", writes, span, delay)
			}
		}
	}
}

func TestOrdinaryRepairsAreNeverDelayed(t *testing.T) {
	if writes := fight(3*time.Second, time.Minute); writes != 20 {
		t.Errorf("%d repairs of 20", writes)
	}
}
