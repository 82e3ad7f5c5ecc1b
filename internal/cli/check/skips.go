package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
)

const skipLiveChanges, skipNamespaceLabels = "live-changes", "namespace-labels"

// skipProviderKeys is what the provider cannot tell, which a cluster may not cure.
const skipProviderKeys = "provider-keys"

// Skip is a rule that needs a cluster, and so was applied in part or not at all.
type Skip struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

// skips collects only those that bear on the Services seen.
type skips struct {
	cfg        *config.Config
	namespaces namespaces
	hasBase    bool
	found      map[Skip]bool
}

func (s skips) add(rule, message string) { s.found[Skip{rule, message}] = true }

func (s skips) note(request admission.Request) {
	if !s.hasBase {
		s.add(skipLiveChanges, "each Service is judged as new, so an edit that would disrupt a live load balancer is not found")
	}
	if p := request.Selection.Provider; p != nil && p.NeedsPeers() {
		s.add("cluster-conflicts", "names and addresses are compared only among these files")
	}
	if p := request.Selection.Provider; p != nil && p.Unchecked(request.Service) != "" {
		s.add(skipProviderKeys, p.Unchecked(request.Service))
	}
	if ipam.Needed(s.cfg) {
		s.add("pool-addresses", "no address is handed out, and none is known to be taken")
	}
	if exempt := s.cfg.Policy.Exempt; len(exempt.Users)+len(exempt.Groups) > 0 {
		s.add("exempt-users", "the user is not known, so no user or group is exempt")
	}
	namespace := request.Service.Namespace
	if s.namespaces.known(namespace) {
		return
	}
	for _, rule := range s.cfg.Policy.Rules {
		if rule.NamespaceSelector != nil && (len(rule.Namespaces) == 0 || rule.Namespaces.Match(namespace)) {
			s.add(skipNamespaceLabels, "rule "+finding.Quote(rule.Name)+
				" selects by label, and a namespace was taken to have none; pass --namespace-labels, or add the Namespace to the files")
		}
	}
}

func (s skips) list() []Skip {
	all := slices.AppendSeq([]Skip{}, maps.Keys(s.found))
	slices.SortFunc(all, func(a, b Skip) int { return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message)) })
	return all
}
