// Package status says what lbshim does, or would do, about each LoadBalancer Service of a cluster.
package status

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// Report is the state of the Services that were asked about.
type Report struct {
	Installed bool `json:"installed"`
	// Release is namespace/name.
	Release string `json:"release,omitempty"`
	// Preview is set when nothing acts on Wanted: lbshim is absent, only observes, or runs with another config.
	Preview    bool        `json:"preview"`
	Services   []Service   `json:"services"`
	Pools      []ipam.Use  `json:"pools"`
	Exceptions []Exception `json:"exceptions"`
	// Notes say why this is a preview, and what could not be read.
	Notes []string `json:"notes"`
}

// Service is one LoadBalancer Service.
type Service struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Provider  provider.Name `json:"provider"`
	Addresses []string      `json:"addresses"`
	// IPMode is empty while no status entry has an IP, and Wanted when none will.
	IPMode   corev1.LoadBalancerIPMode `json:"ipMode"`
	Wanted   corev1.LoadBalancerIPMode `json:"wanted"`
	Reason   ipmode.Reason             `json:"reason"`
	Message  string                    `json:"message"`
	SetBy    Setter                    `json:"setBy"`
	Findings []finding.Finding         `json:"findings"`
	// Violations are those of the findings that break a rule.
	Violations []Violation `json:"violations"`
	// Unchecked says what Findings may lack.
	Unchecked []Check `json:"unchecked"`

	// overruled is set for a Proxy that stays although the Service asks for VIP, or cannot work with Proxy.
	overruled bool

	// The rest is for other commands.
	UID    types.UID     `json:"-"`
	Action ipmode.Action `json:"-"`
	// RewritesIPMode is set when the controller is known to overwrite an ipMode that it does not want.
	RewritesIPMode bool `json:"-"`
	// Object is the Service as it was read, and Selection its provider.
	Object    *corev1.Service    `json:"-"`
	Selection provider.Selection `json:"-"`
}

// Changes reports whether lbshim has yet to write the wanted ipMode.
func (s Service) Changes() bool { return s.IPMode != "" && s.Wanted != s.IPMode }

// snapshot is all that a report is made from.
type snapshot struct {
	cfg *config.Config
	// running is the installed release's config, or nil.
	running  *config.Config
	detected provider.Name
	// services are the LoadBalancers of every namespace that could be read.
	services        []*corev1.Service
	namespaceLabels map[string]map[string]string
	nodes           []*corev1.Node
	history         history
	now             time.Time
	claims          []ipam.Claim
	claimsKnown     bool
	// overQuota is filled by describeAll.
	overQuota map[*corev1.Service][]policy.Violation

	// partial is set when only one namespace's Services could be read.
	partial bool
	// policyUnknown is set when a default stands in for a config that could not be read.
	policyUnknown bool
	// hiddenNamespaces are those whose labels could not be read.
	hiddenNamespaces map[string]bool
}

func (s *snapshot) selection(svc *corev1.Service) provider.Selection {
	return s.cfg.Providers().Select(svc, s.detected)
}

func (s *snapshot) describeAll(asked func(*corev1.Service) bool) []Service {
	index := provider.PeerIndex{}
	requests := make([]admission.Request, len(s.services))
	for i, svc := range s.services {
		requests[i] = s.request(svc)
		index.Add(svc, requests[i].Selection)
	}
	s.overQuota = ipam.OverQuota(s.cfg, s.claims, requests)
	described := []Service{}
	for _, svc := range s.services {
		if asked(svc) {
			described = append(described, s.describe(svc, index))
		}
	}
	slices.SortFunc(described, func(a, b Service) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return described
}

func (s *snapshot) describe(svc *corev1.Service, index provider.PeerIndex) Service {
	selection := s.selection(svc)
	decision := ipmode.Advise(s.cfg, svc, selection, ipmode.Sync{Outcome: ipmode.LatestSync(s.history[svc.UID]).Outcome})
	described := Service{
		Namespace: svc.Namespace, Name: svc.Name, UID: svc.UID, Addresses: []string{}, Action: decision.Action,
		Object: svc, Selection: selection,
		IPMode: ipmode.Current(svc), Reason: decision.Reason, Message: decision.Message,
		SetBy: s.setter(svc), Unchecked: s.unchecked(svc, selection),
	}
	described.Findings, described.Violations = s.judge(svc, index, decision)
	if selection.Provider != nil {
		described.Provider, described.RewritesIPMode = selection.Provider.Name(), selection.Provider.RewritesIPMode()
	}
	for _, entry := range svc.Status.LoadBalancer.Ingress {
		described.Addresses = append(described.Addresses, cmp.Or(entry.IP, entry.Hostname))
	}
	described.Wanted = cmp.Or(ipmode.Plan(decision, svc).Mode, described.IPMode)
	if pending := len(described.Addresses) == 0; pending && decision.Action == ipmode.Hold {
		described.Wanted = corev1.LoadBalancerIPModeProxy
	}
	if decision.Action == ipmode.Revert && decision.Reason != ipmode.ReasonNoTrigger && described.Wanted == corev1.LoadBalancerIPModeProxy {
		described.overruled = true
		described.Message += ", but lbshim takes back only a Proxy that it holds; docs/troubleshooting.md says how to write VIP by hand"
	}
	return described
}
