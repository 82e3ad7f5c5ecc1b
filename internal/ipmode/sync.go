package ipmode

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
)

// ClockSlack covers Events' whole seconds, and a cloud controller's clock that is a little off.
const ClockSlack = 2 * time.Second

// Outcome is how a cloud controller's sync ended. It is empty when no sync is on record.
type Outcome string

const (
	// SyncUnseen is for a caller that cannot tell.
	SyncUnseen    Outcome = "Unseen"
	SyncRunning   Outcome = "Running"
	SyncFailed    Outcome = "Failed"
	SyncSucceeded Outcome = "Succeeded"
)

// Sync is what a caller has seen of the cloud controller's latest sync of a Service.
type Sync struct {
	Outcome Outcome
	// Began is when it did, by the controller's clock.
	Began time.Time
	// StartVersion and EndVersion are the resourceVersions of the latest start's Event, and of the latest Event.
	StartVersion, EndVersion string
	// AfterEdit is set when it began after the Service's latest edit.
	AfterEdit bool
	// EarlierTriggers are those of revisions that the controller may have synced and lbshim has not yet acted on.
	EarlierTriggers []config.Trigger

	// wroteVIP is set when the request in hand is the controller writing VIP over Proxy, which ends a successful sync.
	wroteVIP bool
}

var outcomes = map[api.EventReason]Outcome{
	api.EventSyncStarted: SyncRunning, api.EventSyncFailed: SyncFailed, api.EventSyncSucceeded: SyncSucceeded,
}

// IsSyncEvent reports whether LatestSync reads the Event.
func IsSyncEvent(event *corev1.Event) bool { return outcomes[api.EventReason(event.Reason)] != "" }

// LatestSync reads one Service's Events. It orders them by resourceVersion, since their times are in whole seconds.
func LatestSync(events []*corev1.Event) Sync {
	var latest Sync
	for _, event := range events {
		outcome := outcomes[api.EventReason(event.Reason)]
		if outcome != "" && Newer(event.ResourceVersion, latest.EndVersion) {
			latest.Outcome, latest.EndVersion = outcome, event.ResourceVersion
		}
		if outcome == SyncRunning && Newer(event.ResourceVersion, latest.StartVersion) {
			latest.Began, latest.StartVersion = event.LastTimestamp.Time, event.ResourceVersion
		}
	}
	return latest
}

// Newer compares resourceVersions. Any is newer than none.
func Newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order > 0 || than == "" && version != ""
}
