package patcher

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcoordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	breachKeyLength = 8
	// maxTold keys fit into the 256 KiB that an object's annotations may take.
	maxTold = 30_000
)

// breachKey stands for one Service and one rule.
type breachKey string

func keyOf(v *violation) breachKey {
	sum := sha256.Sum256([]byte(string(v.uid) + "/" + v.Rule))
	return breachKey(base64.RawURLEncoding.EncodeToString(sum[:])[:breachKeyLength])
}

// ledger remembers who was told, for the next leader. The Events cannot do that, since they expire within hours.
type ledger struct {
	told  sets.Set[breachKey]
	epoch int

	leases typedcoordinationv1.LeaseInterface
	// stored has no resourceVersion until the Lease exists.
	stored *coordinationv1.Lease
}

func loadLedger(ctx context.Context, leases typedcoordinationv1.LeaseInterface, name string) (*ledger, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := leases.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		// The Lease outlives the release; `lbshim cleanup` finds it by this label.
		stored = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{api.LabelName: api.Name}}}
	} else if err != nil {
		return nil, fmt.Errorf("read who was told: %w", err)
	}
	l := &ledger{told: sets.New[breachKey](), leases: leases, stored: stored}
	for key := range slices.Chunk([]byte(stored.Annotations[api.AnnotationTold]), breachKeyLength) {
		l.told.Insert(breachKey(key))
	}
	// Any number will do in place of a damaged one.
	l.epoch, _ = strconv.Atoi(stored.Annotations[api.AnnotationToldEpoch])
	return l, nil
}

// keepOnly forgets the breaches that have ended. One that starts again does so in a later epoch.
func (l *ledger) keepOnly(current sets.Set[breachKey]) {
	if !current.IsSuperset(l.told) {
		l.told = l.told.Intersection(current)
		l.epoch++
	}
}

// save writes only a change, so a cluster with nothing to remember gets no Lease.
func (l *ledger) save(ctx context.Context, detected provider.Name) error {
	lease := l.stored.DeepCopy()
	for key, value := range map[string]string{
		api.AnnotationTold:             finding.Join(sets.List(l.told), ""),
		api.AnnotationToldEpoch:        strings.TrimPrefix(strconv.Itoa(l.epoch), "0"),
		api.AnnotationDetectedProvider: string(detected),
	} {
		if lease.Annotations[key] != value {
			metav1.SetMetaDataAnnotation(&lease.ObjectMeta, key, value)
		}
	}
	if maps.Equal(lease.Annotations, l.stored.Annotations) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var err error
	if lease.ResourceVersion == "" {
		lease, err = l.leases.Create(ctx, lease, metav1.CreateOptions{FieldManager: api.FieldManager})
	} else {
		lease, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{FieldManager: api.FieldManager})
	}
	if err != nil {
		return fmt.Errorf("record who was told: %w", err)
	}
	l.stored = lease
	return nil
}
