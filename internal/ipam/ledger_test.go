package ipam

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALedgerIsReusedInProportionToItsCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared sharedLedger
		builds := 0
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{0, 1}, {99 * time.Millisecond, 1}, {time.Millisecond, 2}} {
			time.Sleep(step.after)
			shared.get(func() ledger {
				builds++
				time.Sleep(10 * time.Millisecond)
				return ledger{}
			})
			if builds != step.want {
				t.Errorf("%s later: %d builds, want %d", step.after, builds, step.want)
			}
		}
	})
}
