package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const fieldAddresses = "spec.addresses"

// compareGateways only warns of another address, since each implementation passes it on in its own way.
func (c *comparison) compareGateways(report *Report) {
	type identity struct {
		file string
		manifest.Owner
	}
	unread, before := c.unreadFiles(), map[identity][]manifest.Gateway{}
	for _, file := range c.options.Base.files {
		for _, old := range file.Related.Gateways {
			id := identity{c.fileNow(file.Name, unread), old.Owner}
			before[id] = append(before[id], old)
		}
	}
	for _, file := range c.files {
		for _, gateway := range file.Related.Gateways {
			earlier := before[identity{filepath.Clean(file.Name), gateway.Owner}]
			if earlier == nil {
				earlier = before[identity{moved, gateway.Owner}]
			}
			keeps := func(old manifest.Gateway) bool { return keepsAddresses(old.Addresses, gateway.Addresses) }
			if earlier == nil || slices.ContainsFunc(earlier, keeps) {
				continue
			}
			svc := asReceived(&corev1.Service{}, cmp.Or(gateway.Namespace, c.options.Namespace))
			e := Embedded{
				Kind: gateway.Kind, Namespace: svc.Namespace, Name: gateway.Name, Path: fieldAddresses,
				File: file.Name, Line: gateway.Line,
			}
			if p := c.request(svc).Selection.Provider; p != nil {
				e.Provider = p.Name()
			}
			e.Findings = c.warn(svc, e.File, e.Line, provider.CodeDisruptive, fieldAddresses,
				"changing %s to %s may move the live load balancer to another address; check that clients and DNS can follow",
				finding.Quote(strings.Join(earlier[0].Addresses, ",")), finding.Quote(strings.Join(gateway.Addresses, ",")))
			if len(e.Findings) > 0 {
				report.Embedded = append(report.Embedded, e)
			}
		}
	}
}

func keepsAddresses(old, now []string) bool {
	isLost := func(address string) bool { return !slices.Contains(now, address) }
	return slices.ContainsFunc(slices.Concat(old, now), manifest.HasVariable) ||
		!slices.ContainsFunc(old, isLost) && (len(old) > 0 || len(now) == 0)
}
