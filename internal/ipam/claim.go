// Package ipam hands out pool addresses, with one Lease per address so that the API server arbitrates.
//
// Mutating admission reserves an address, which only steers other requests away from it. Validating
// admission binds it by compare-and-swap, which is what makes it exclusive. The collector frees it.
package ipam

import (
	"maps"
	"net/netip"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
)

// State is how firmly a claim holds its address.
type State string

const (
	// Reserved is a request's intention. The first request to bind the address wins it.
	Reserved State = "reserved"
	// Bound is exclusive to one Service name. Only one Service of a name can exist, so its successor may take over.
	Bound State = "bound"
	// Unreadable is a Lease that was damaged or that a later release wrote. It stays taken and untouched.
	Unreadable State = "unreadable"
)

// Claim is one address and who has it.
type Claim struct {
	Address   netip.Addr `json:"address"`
	Pool      string     `json:"pool"`
	State     State      `json:"state"`
	Namespace string     `json:"namespace"`
	// Name is empty while the API server has yet to make one from GenerateName.
	Name         string `json:"name,omitempty"`
	GenerateName string `json:"generateName,omitempty"`
	// UID is empty from a request's reservation until its binding.
	UID types.UID `json:"uid,omitempty"`

	// quotaNamespace is whose quota a bound claim counts against. Where it is empty, that is Namespace.
	quotaNamespace string
	// waitingFor makes a bound claim a place in line for a quota: see quota.go. It lists the request's addresses.
	waitingFor string
	version    version
}

// version is the precondition of a write. It is zero for a claim that is not stored.
type version struct {
	uid             types.UID
	resourceVersion string
}

func (c Claim) stored() bool { return c.version != version{} }

// isFor reports whether the claim was made for this Service's name.
func (c Claim) isFor(svc *corev1.Service) bool {
	if c.State == Unreadable || c.Namespace != svc.Namespace {
		return false
	}
	if c.Name == "" {
		return c.GenerateName == svc.GenerateName
	}
	return c.Name == svc.Name
}

// granted reports that a request got through admission with the claim.
func (c Claim) granted() bool { return c.State == Bound && c.waitingFor == "" }

func (c Claim) grantedTo(svc *corev1.Service) bool { return c.granted() && c.isFor(svc) }

// reservedFor never unbinds, as the bound request may still be on its way to storage.
// It drops the UID, so that the collector does not free the claim along with a predecessor of that name.
func (c Claim) reservedFor(svc *corev1.Service) Claim {
	if c.State != Bound {
		c.State = Reserved
	}
	c.Namespace, c.Name, c.GenerateName, c.UID = svc.Namespace, svc.Name, "", ""
	if svc.Name == "" {
		c.GenerateName = svc.GenerateName
	}
	return c
}

func (c Claim) boundTo(cfg *config.Config, svc *corev1.Service) Claim {
	c.quotaNamespace, c.waitingFor = policy.QuotaNamespace(cfg, svc), ""
	c.State, c.Namespace, c.Name, c.GenerateName, c.UID = Bound, svc.Namespace, svc.Name, "", svc.UID
	return c
}

// LeaseName is the name of an address's Lease. IPv6 is spelt in full, because a name cannot end in a dash.
func LeaseName(address netip.Addr) string {
	return api.ClaimNamePrefix + strings.ReplaceAll(address.StringExpanded(), ":", "-")
}

func (c Claim) lease(renewed metav1.MicroTime) *coordinationv1.Lease {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            LeaseName(c.Address),
			UID:             c.version.uid,
			ResourceVersion: c.version.resourceVersion,
			Labels:          map[string]string{api.LabelClaim: api.ClaimVersion, api.LabelPool: c.Pool},
			Annotations: map[string]string{
				api.AnnotationClaimState: string(c.State), api.AnnotationClaimNamespace: c.Namespace,
				api.AnnotationClaimName: c.Name, api.AnnotationClaimGenerateName: c.GenerateName,
				api.AnnotationClaimWaitingFor: c.waitingFor,
			},
		},
		// The time makes each write a change, so that it moves the resourceVersion.
		Spec: coordinationv1.LeaseSpec{RenewTime: &renewed},
	}
	maps.DeleteFunc(lease.Annotations, func(_, value string) bool { return value == "" })
	if c.quotaNamespace != "" {
		lease.Labels[api.LabelQuotaNamespace] = c.quotaNamespace
	}
	if c.UID != "" {
		lease.Spec.HolderIdentity = new(string(c.UID))
	}
	return lease
}

// fromLease returns false for a Lease whose name is not that of an address.
func fromLease(lease *coordinationv1.Lease) (Claim, bool) {
	address, err := netip.ParseAddr(strings.ReplaceAll(strings.TrimPrefix(lease.Name, api.ClaimNamePrefix), "-", ":"))
	if err != nil || LeaseName(address) != lease.Name {
		return Claim{}, false
	}
	claim := Claim{
		Address:        address,
		Pool:           lease.Labels[api.LabelPool],
		State:          State(lease.Annotations[api.AnnotationClaimState]),
		Namespace:      lease.Annotations[api.AnnotationClaimNamespace],
		Name:           lease.Annotations[api.AnnotationClaimName],
		GenerateName:   lease.Annotations[api.AnnotationClaimGenerateName],
		UID:            types.UID(ptr.Deref(lease.Spec.HolderIdentity, "")),
		quotaNamespace: lease.Labels[api.LabelQuotaNamespace],
		waitingFor:     lease.Annotations[api.AnnotationClaimWaitingFor],
		version:        version{lease.UID, lease.ResourceVersion},
	}
	complete := claim.State == Reserved || claim.State == Bound && claim.Name != ""
	if lease.Labels[api.LabelClaim] != api.ClaimVersion || claim.Namespace == "" || !complete {
		claim.State = Unreadable
	}
	return claim, true
}
