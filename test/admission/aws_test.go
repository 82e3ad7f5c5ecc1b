package admission

import (
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	aws      = "service.beta.kubernetes.io/aws-load-balancer-"
	awsList  = aws + "target-group-attributes"
	awsClass = "service.k8s.aws/nlb"
)

// addClass registers a webhook that gives a class to new Services, as AWS Load Balancer Controller's does.
// The result tells whether lbshim came first at the last call.
func (s space) addClass(t *testing.T, name string) *atomic.Bool {
	var sawRecord atomic.Bool
	s.AddOtherWebhook(t, name, s.name, func(service []byte) string {
		sawRecord.Store(strings.Contains(string(service), applied))
		return `[{"op":"add","path":"/spec/loadBalancerClass","value":"` + awsClass + `"}]`
	})
	apiserver.Eventually(t, func() error {
		svc, err := s.as(tenant).Create(t.Context(), service("probe", "", nil), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && svc.Spec.LoadBalancerClass == nil {
			return fmt.Errorf("%s is not called yet", name)
		}
		return err
	})
	return &sawRecord
}

func TestAWSClassBeforeAndAfterOurWebhook(t *testing.T) {
	const clientIP = "lbshim.io/preserve-client-ip"
	server := apiserver.New(t, apiserver.Options{})
	_, err := server.Install(t.Context(), "config: {provider: aws}")
	apiserver.Must(t, err)
	cases := []struct {
		name          string
		asked, writes annotations
		local         bool
	}{
		{"both", annotations{proxyIntent: "true", clientIP: "true"}, annotations{aws + "proxy-protocol": "*"}, false},
		{"v2", annotations{proxyIntent: "v2"}, annotations{aws + "proxy-protocol": "*"}, false},
		{"instances", annotations{clientIP: "true"}, nil, true},
		{"legacy-type", annotations{proxyIntent: "true", aws + "type": "nlb"}, annotations{aws + "proxy-protocol": "*"}, false},
		{
			"pods", annotations{clientIP: "true", aws + "type": "nlb", aws + "nlb-target-type": "ip", awsList: "a.b=1"},
			annotations{awsList: "preserve_client_ip.enabled=true,a.b=1"}, false,
		},
	}
	records := map[string]string{}
	for hook, afterOurs := range map[string]bool{"aws-load-balancer-webhook": false, "z-load-balancer-webhook": true} {
		s := space{server, server.Namespace(t, "aws", nil)}
		sawRecord := s.addClass(t, hook)
		for _, tc := range cases {
			apiserver.Must(t, s.create(t, tenant, service(tc.name, "", tc.asked)))
			svc, want := s.get(t, tc.name), maps.Clone(tc.asked)
			maps.Copy(want, tc.writes)
			if _, known := records[tc.name]; !known {
				records[tc.name] = written(t, svc)
			}
			want[applied] = svc.Annotations[applied]
			if local := svc.Spec.ExternalTrafficPolicy == "Local"; !maps.Equal(svc.Annotations, want) || local != tc.local ||
				written(t, svc) != records[tc.name] {
				t.Errorf("%s, %s: stored %v with Local %t, want %v and %s", hook, tc.name, svc.Annotations, local, want, records[tc.name])
			}
		}
		if sawRecord.Load() != afterOurs {
			t.Errorf("%s ran in the wrong order", hook)
		}
		wantDenied(t, s.create(t, tenant, service("v1", "", annotations{proxyIntent: "v1"})), "only version 2")

		// Server-side apply sends the user's whole list, again and again.
		for _, list := range []string{"a.b=1", "a.b=1", "a.b=2"} {
			manifest := service("applied", "", annotations{clientIP: "true", aws + "nlb-target-type": "ip", awsList: list})
			out := s.kubectl(t, manifest, "apply", "--server-side")
			if got := s.get(t, "applied").Annotations[awsList]; got != "preserve_client_ip.enabled=true,"+list {
				t.Errorf("%s: %s is stored as %q: %+v", hook, list, got, out)
			}
		}
	}
}
