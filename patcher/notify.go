package patcher

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cluster"
)

const (
	// eventsPerRound is how many Events are sent before the ledger is saved and a newer audit is taken up.
	eventsPerRound = 100
	// ledgerRecheck is how soon an idle leader restores a ledger that was deleted.
	ledgerRecheck = 10 * time.Minute
)

// notifier puts one Event on a Service that starts to break a rule. It does without the recorder of the ipMode
// Events, which drops what does not fit into its queue.
type notifier struct {
	Options
	// ledger is nil until it has been read.
	ledger *ledger
}

func (n *notifier) sync(ctx context.Context, latest *audit) (again time.Duration, err error) {
	if err := n.refreshLedger(ctx); err != nil {
		return 0, err
	}
	current, untold := sets.New[breachKey](), [][]violation{}
	for _, breach := range latest.breaches() {
		key := keyOf(&breach[0])
		if current.Insert(key); !n.ledger.told.Has(key) {
			untold = append(untold, breach)
		}
	}
	n.ledger.keepOnly(current)
	more, sendErr := n.sendRound(ctx, untold)
	if err := cmp.Or(n.ledger.save(ctx, latest.detected), sendErr); err != nil || more {
		return 0, err
	}
	return ledgerRecheck, nil
}

// refreshLedger believes the Lease once. After that this leader knows best, and needs only the Lease's version.
func (n *notifier) refreshLedger(ctx context.Context) error {
	read, err := loadLedger(ctx, n.Client.CoordinationV1().Leases(n.Lease.Namespace), n.Lease.Name+api.AuditLeaseSuffix)
	if err != nil {
		return err
	}
	if n.ledger != nil {
		read.told, read.epoch = n.ledger.told, n.ledger.epoch
	}
	n.ledger = read
	return nil
}

// sendRound passes over a namespace after its first failure, so that one which takes no Events holds up no other.
func (n *notifier) sendRound(ctx context.Context, untold [][]violation) (more bool, failure error) {
	sent, failedIn := 0, ""
	for _, breach := range untold {
		switch {
		case breach[0].namespace == failedIn:
			continue
		case len(n.ledger.told) >= maxTold:
			n.Log.Warn("too many violations to remember; the rest get their Events as these are fixed", "told", maxTold)
			return false, failure
		case sent == eventsPerRound || !sleep(ctx, writeGap):
			return true, failure
		}
		if err := n.send(ctx, breach); err != nil {
			failedIn, failure = breach[0].namespace, err
			continue
		}
		n.ledger.told.Insert(keyOf(&breach[0]))
		sent++
	}
	return false, failure
}

// send names the Event after the breach, so the API server refuses a second one from a leader that takes over before
// the ledger was saved.
func (n *notifier) send(ctx context.Context, breach []violation) error {
	first := &breach[0]
	message := fmt.Sprintf("Breaks the policy (mode %s): %s", first.mode, first.Finding)
	if len(breach) > 1 {
		message = fmt.Sprintf("Breaks the policy (mode %s) in several ways, which lbshim status lists. One is: %s",
			first.mode, first.Finding)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	event := cluster.NewEvent(first.service(), corev1.EventTypeWarning, api.EventViolation, message)
	event.Name = fmt.Sprintf("%s.%x.%d", first.name, keyOf(first), n.ledger.epoch)
	_, err := n.Client.CoreV1().Events(first.namespace).Create(ctx, event, metav1.CreateOptions{})
	switch {
	case err == nil:
		n.Log.Warn(message, "service", first.namespace+"/"+first.name, "reason", api.EventViolation)
	case !apierrors.IsAlreadyExists(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fmt.Errorf("record an Event in namespace %s: %w", first.namespace, err)
	}
	return nil
}
