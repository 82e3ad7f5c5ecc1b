package admission

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
)

const (
	awsPrefix  = "service.beta.kubernetes.io/aws-load-balancer-"
	awsType    = awsPrefix + "type"
	awsTargets = awsPrefix + "nlb-target-type"
	awsProxy   = awsPrefix + "proxy-protocol"
	awsList    = awsPrefix + "target-group-attributes"
	awsClass   = "service.k8s.aws/nlb"

	keepsIP, dropsIP  = "preserve_client_ip.enabled=true", "preserve_client_ip.enabled=false"
	proxyOn, proxyOff = "proxy_protocol_v2.enabled=true", "proxy_protocol_v2.enabled=false"
)

func withAWSClass(svc *corev1.Service) { svc.Spec.LoadBalancerClass = new(awsClass) }

func TestItemsOfAList(t *testing.T) {
	tell(t, map[string]story{
		"an item joins the user's list, outlasts a replace and is turned off": {"provider: aws", []step{
			{replace: settings{clientIP: "true", awsType: "nlb-ip", awsList: "b=2, a=1"}, want: settings{awsType: "nlb-ip", awsList: keepsIP + ",b=2, a=1"}},
			{replace: settings{clientIP: "true", awsType: "nlb-ip", awsList: "b=3, a=1"}, want: settings{awsType: "nlb-ip", awsList: keepsIP + ",b=3, a=1"}},
			{patch: settings{clientIP: gone}, want: settings{awsType: "nlb-ip", awsList: dropsIP + ",b=3, a=1"}, warned: "intent-taken-back"},
			{patch: settings{clientIP: "true"}, want: settings{awsType: "nlb-ip", awsList: keepsIP + ",b=3, a=1"}},
		}},
		"the user's own item stays the user's": {"provider: aws", []step{
			{replace: settings{proxy: "true", awsType: "nlb", awsList: proxyOff}, denied: "intent-contradiction", warned: "*"},
			{replace: settings{proxy: "true", awsType: "nlb", awsList: proxyOn}},
			{patch: settings{proxy: gone}, want: settings{awsType: "nlb", awsList: proxyOn}},
		}},
		"so does one that the manifest comes to state": {"provider: aws", []step{
			{replace: settings{proxy: "true", awsType: "nlb"}, want: settings{awsType: "nlb", awsList: proxyOn}},
			{replace: settings{awsType: "nlb", awsList: proxyOn}, want: settings{awsType: "nlb", awsList: proxyOn}},
		}},
		"a rule that forbids the list lets lbshim's items through, and no other": {
			"provider: aws\npolicy: {mode: enforce, rules: [{forbidAnnotations: [" + awsList + "]}]}", []step{
				{replace: settings{clientIP: "true", awsType: "nlb-ip"}, want: settings{awsType: "nlb-ip", awsList: keepsIP}},
				{patch: settings{awsList: keepsIP + ",a=1"}, denied: "policy-forbidden-annotation"},
			},
		},
	})
}

func TestProxyNeverMeetsLocalOnAnNLB(t *testing.T) {
	const local = "Local"
	tell(t, map[string]story{
		"both at once": {"provider: aws", []step{
			{replace: settings{proxy: "true", clientIP: "true"}, shape: withAWSClass, want: settings{awsProxy: "*"}},
		}},
		"PROXY takes the place of lbshim's Local, and gives it back": {"provider: aws", []step{
			{replace: settings{clientIP: "true"}, shape: withAWSClass, want: settings{fieldTrafficPolicy: local}},
			{patch: settings{proxy: "true"}, want: settings{awsProxy: "*"}},
			{patch: settings{proxy: gone}, want: settings{fieldTrafficPolicy: local}, warned: "intent-taken-back"},
		}},
		"also that of a default": {withDefaults("aws", "{preserveClientIP: true}"), []step{
			{replace: settings{}, shape: withAWSClass, want: settings{fieldTrafficPolicy: local}},
			{patch: settings{proxy: "true"}, want: settings{awsProxy: "*"}},
		}},
		"the user's Local refuses the intent and skips the default": {withDefaults("aws", "{proxyProtocol: true}"), []step{
			{replace: settings{proxy: "true", fieldTrafficPolicy: local}, shape: withAWSClass, denied: "intent-contradiction"},
			{replace: settings{fieldTrafficPolicy: local}, shape: withAWSClass, want: settings{fieldTrafficPolicy: local}, warned: "default-skipped"},
		}},
	})
}

func TestAClassThatComesBetweenTwoPassesGivesTheSameService(t *testing.T) {
	for _, defaults := range []string{"{}", "{proxyProtocol: v1}", "{proxyProtocol: v2, annotations: {example.com/a: b}}", "{l4Mode: false}"} {
		for _, asked := range []settings{
			{}, {proxy: "true"}, {clientIP: "true"}, {proxy: "true", awsType: "nlb"}, {clientIP: "true", awsType: "nlb", awsTargets: "ip"},
		} {
			c := &cluster{cfg: parseConfig(t, withDefaults("aws", defaults))}
			early, late := newService(asked), c.mutate(t, newService(asked)).Service.DeepCopy()
			withAWSClass(early)
			withAWSClass(late)
			want, got := c.mutate(t, early).Service, c.mutate(t, late).Service
			if !maps.Equal(vendorSettings(got), vendorSettings(want)) || !sameSetting(got, want, api.AnnotationApplied) {
				t.Errorf("%s and %v: got %v, want %v", defaults, asked, Changes(early, got), Changes(early, want))
			}
		}
	}
}
