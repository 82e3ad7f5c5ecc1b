package provider

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// vendor is all that lbshim knows about one controller. Only name and title are required of one that is
// left alone; the others also need read.
type vendor struct {
	name  Name
	title string
	// source and versionRead say which code the facts come from.
	source, versionRead string
	// nativeSince is the first version that sets ipMode by itself, and nativeWhen says in which cases.
	nativeSince, nativeWhen string
	// rewritesIPModeSince is the first version that overwrites an ipMode which it does not want, at each sync.
	// It is empty when none is known to. That came with k8s.io/cloud-provider v0.29.
	rewritesIPModeSince string
	// appliesEveryEdit is set when a successful sync always leaves PROXY, TLS and HTTP as the Service has them.
	// Otherwise read says which of them clear.
	appliesEveryEdit bool
	// leftAlone is why lbshim neither patches nor checks this vendor's Services.
	leftAlone string

	// providerIDs are the prefixes of a node's spec.providerID.
	providerIDs []string
	// classes are the loadBalancerClass values that this controller is known to serve.
	classes []string
	// classIsLate is set when a webhook of the vendor's gives a class to new Services, before lbshim's or after it.
	classIsLate bool
	// marked reports whether the controller has left its mark on a Service, for those that providerID does not reveal.
	marked func(*corev1.Service) bool

	// prefixes are the key prefixes that belong to this vendor alone.
	prefixes []string
	keys     []key
	// options are settings of the controller that no annotation shows. Only providerDefaults can give them.
	options []key
	// specIPSince is the first version that reads spec.loadBalancerIP: a version, always, or empty for never.
	specIPSince string
	// setsSpecIP is set when the controller writes the address that it allocates to that field.
	setsSpecIP bool
	// strictFamilies is set when fixed addresses that do not match spec.ipFamilies fail the Service.
	strictFamilies bool
	// completesFamilies is set when a dual-stack Service that requests one address still gets one of the other family.
	completesFamilies bool
	// ignoresSourceRanges is set when the load balancer does not enforce spec.loadBalancerSourceRanges.
	ignoresSourceRanges bool
	// ignoresRangesAnnotation is set when it enforces that field, and not Kubernetes' annotation for the same.
	ignoresRangesAnnotation bool
	// admitsNodes is set when the controller adds the nodes' addresses to the source ranges.
	admitsNodes bool
	// support says how each intent is met, or why it cannot be. The docs and the refusals both quote it.
	support map[Intent]string
	// notes are what else a user of this vendor should know, for the docs.
	notes []string

	// read need not fill in what the key table implies: AdoptionKeys, AddressFields and spec.loadBalancerIP.
	read        func(s service) Reading
	check       func(s service, r Reading, out *report)
	checkChange func(old, s service, out *report)
	checkPeers  func(s service, peers []service, out *report)

	// unchecked says what check cannot tell of a manifest, if anything.
	unchecked func(s service) string

	// A nil writer means that the vendor has no setting for the intent: it holds only if it already does.
	writeProxy    func(s service, version ProxyVersion) (Edit, error)
	writeClientIP func(s service, preserve bool) (Edit, error)
	writeL4       func(s service, l4 bool) (Edit, error)
	writePool     func(s service, name string) (Edit, error)
	// writeAddress, when nil, uses spec.loadBalancerIP if the controller reads it.
	writeAddress func(s service, addresses []netip.Addr) (Edit, error)
	// undoItem is undoTo for an item of a list.
	undoItem func(s service, key string) string
	// obstacle names a setting with which a written intent would break the load balancer, if there is one.
	obstacle func(s service, intent Intent) (key, why string)
	// spellings adds the fields and keys that set an intent and that the key table cannot show.
	spellings func(s service, intent Intent) []string
}
