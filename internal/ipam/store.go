package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/lbshim/lbshim/internal/api"
)

var onlyClaims = metav1.ListOptions{LabelSelector: api.LabelClaim}

// Store reads and writes claims, with no cache.
type Store struct {
	leases coordinationclient.LeaseInterface
}

// NewStore returns the store of the release in this namespace.
func NewStore(client kubernetes.Interface, namespace string) *Store {
	return &Store{leases: client.CoordinationV1().Leases(namespace)}
}

// Namespaces returns the namespaces that hold claims, which outlive their release.
func Namespaces(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	leases, err := client.CoordinationV1().Leases(metav1.NamespaceAll).List(ctx, onlyClaims)
	if err != nil {
		return nil, fmt.Errorf("list address claims in all namespaces: %w", err)
	}
	namespaces := sets.New[string]()
	for i := range leases.Items {
		namespaces.Insert(leases.Items[i].Namespace)
	}
	return sets.List(namespaces), nil
}

// List returns every claim, in the order of the addresses.
func (s *Store) List(ctx context.Context) ([]Claim, error) { return s.list(ctx, onlyClaims) }

func (s *Store) list(ctx context.Context, options metav1.ListOptions) ([]Claim, error) {
	leases, err := s.leases.List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("list address claims: %w", err)
	}
	var claims []Claim
	for i := range leases.Items {
		if claim, ok := fromLease(&leases.Items[i]); ok {
			claims = append(claims, claim)
		}
	}
	slices.SortFunc(claims, func(a, b Claim) int { return a.Address.Compare(b.Address) })
	return claims, nil
}

// Delete removes a claim unless it has changed since it was read. One that is already gone is no error.
func (s *Store) Delete(ctx context.Context, claim Claim) error {
	unchanged := &metav1.Preconditions{UID: &claim.version.uid, ResourceVersion: &claim.version.resourceVersion}
	err := s.leases.Delete(ctx, LeaseName(claim.Address), metav1.DeleteOptions{Preconditions: unchanged})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the claim on %s: %w", claim.Address, err)
	}
	return nil
}

// get returns a claim that is not stored when the address has none.
func (s *Store) get(ctx context.Context, address netip.Addr) (Claim, error) {
	lease, err := s.leases.Get(ctx, LeaseName(address), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Claim{Address: address}, nil
	}
	if err != nil {
		return Claim{}, fmt.Errorf("read the claim on %s: %w", address, err)
	}
	claim, _ := fromLease(lease)
	return claim, nil
}

// swap writes a claim in place of the version, or the absence, that was read. It returns false if another write came first.
// Otherwise it moves the claim on to the new version.
func (s *Store) swap(ctx context.Context, claim *Claim) (bool, error) {
	var err error
	lease := claim.lease(metav1.NowMicro())
	if claim.stored() {
		lease, err = s.leases.Update(ctx, lease, metav1.UpdateOptions{FieldManager: api.FieldManager})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
	} else {
		lease, err = s.leases.Create(ctx, lease, metav1.CreateOptions{FieldManager: api.FieldManager})
	}
	switch {
	case err == nil:
		claim.version = version{lease.UID, lease.ResourceVersion}
		return true, nil
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return false, nil
	}
	return false, fmt.Errorf("write the claim on %s: %w", claim.Address, err)
}
