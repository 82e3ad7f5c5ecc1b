package conformance

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
	"github.com/lbshim/lbshim/test/recordings"
)

// serviceName is a valid name that is the same in every run.
func serviceName(scenario string) string {
	return fmt.Sprintf("case-%.6x", sha256.Sum256([]byte(scenario)))
}

// note records a step, without what differs from run to run.
func (r *rig) note(t *testing.T, l *life, name string, written *corev1.Service, now synced) {
	if now.failure != "" {
		t.Logf("%s: %s", name, now.failure)
	}
	s := recordings.Step{Case: l.name, Name: name, Failed: now.failure != "", Gone: now.gone}
	if !now.gone {
		s.Annotations, s.Spec, s.Status = r.stableAnnotations(l, now.Service), recordings.SpecOf(now.Service), stableStatus(now.Service)
		s.Overwritten = r.stableAnnotations(l, written)
		maps.DeleteFunc(s.Overwritten, func(key, value string) bool { return s.Annotations[key] == value })
	}
	if b, ok := r.cloud.Balancer(now.Service); ok && (!now.gone || !r.vendor.statusOnly) {
		s.Cloud = &recordings.Balancer{PassThrough: b.PassThrough, NewAddress: l.ip.IsValid() && l.ip != b.IP}
		for _, listener := range b.Listeners {
			s.Cloud.Listeners = append(s.Cloud.Listeners, recordings.Listener{
				Port: listener.Port, UDP: listener.UDP, Proxy: provider.ProxyVersion(listener.Proxy), TLS: listener.TLS, HTTP: listener.HTTP,
			})
		}
		l.ip = b.IP
	}
	l.last, l.recorded = now, append(l.recorded, s)
}

func (r *rig) stableAnnotations(l *life, svc *corev1.Service) map[string]string {
	annotations := maps.Clone(svc.Annotations)
	delete(annotations, api.AnnotationApplied)
	delete(annotations, touchedKey)
	for key, standIn := range r.vendor.generated {
		if value := annotations[key]; value != "" && !l.sets(key, value) {
			annotations[key] = standIn
		}
	}
	return annotations
}

// sets reports whether a step of the scenario gives the key that value.
func (s scenario) sets(key, value string) bool {
	return slices.ContainsFunc(s.steps, func(s step) bool { return fixture.New(s.changes...).Annotations[key] == value })
}

// stableStatus keeps an address only if the Service asked for it.
func stableStatus(svc *corev1.Service) recordings.Status {
	status := recordings.Status{IPMode: lab.IPMode(svc)}
	for _, entry := range svc.Status.LoadBalancer.Ingress {
		status.Hostname = status.Hostname || entry.Hostname != ""
		switch ip, err := netip.ParseAddr(entry.IP); {
		case err != nil:
		case asksFor(svc, entry.IP):
			status.IPs = append(status.IPs, entry.IP)
		case ip.Is6():
			status.IPs = append(status.IPs, "2001:db8::")
		default:
			status.IPs = append(status.IPs, fakecloud.Range.Addr().String())
		}
	}
	return status
}

func asksFor(svc *corev1.Service, ip string) bool {
	return svc.Spec.LoadBalancerIP == ip || slices.ContainsFunc(slices.Collect(maps.Values(svc.Annotations)), func(value string) bool {
		return slices.Contains(strings.Split(value, ","), ip)
	})
}
