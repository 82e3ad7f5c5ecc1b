package charts

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// DigitalOcean runs clusterlint before it upgrades a cluster. It reads no matchConditions, and reports an error for an
// entry that fails closed and whose selector takes in the webhook's own namespace, or that waits 30 seconds.
func TestEntriesMeetClusterlint(t *testing.T) {
	// It has the labels that the rules select.
	own := labels.Set{corev1.LabelMetadataName: namespace, "tier": "gold", "zone": "dmz"}
	for _, values := range []string{"", "config: {provider: digitalocean}", policyValues, twoSelectorsValues, manySelectorsValues} {
		objects := render(t, values)
		entries := typed[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration/lbshim").Webhooks
		for _, entry := range typed[admissionv1.MutatingWebhookConfiguration](t, objects, "MutatingWebhookConfiguration/lbshim").Webhooks {
			entries = append(entries, admissionv1.ValidatingWebhook{
				Name: entry.Name, FailurePolicy: entry.FailurePolicy, NamespaceSelector: entry.NamespaceSelector, TimeoutSeconds: entry.TimeoutSeconds,
			})
		}
		for _, entry := range entries {
			selector, err := metav1.LabelSelectorAsSelector(entry.NamespaceSelector)
			must(t, err)
			if *entry.FailurePolicy == admissionv1.Fail && (entry.NamespaceSelector == nil || selector.Matches(own)) {
				t.Errorf("%s fails closed and selects %s, for values:\n%s", entry.Name, namespace, values)
			}
			if *entry.TimeoutSeconds >= 30 {
				t.Errorf("%s waits %d seconds", entry.Name, *entry.TimeoutSeconds)
			}
		}
	}
}

func TestNoSelectorCompetesWithAKS(t *testing.T) {
	objects := render(t, "config: {provider: azure}")
	for _, entry := range typed[admissionv1.MutatingWebhookConfiguration](t, objects, "MutatingWebhookConfiguration/lbshim").Webhooks {
		if entry.NamespaceSelector != nil {
			t.Errorf("%s has the selector %s", entry.Name, entry.NamespaceSelector)
		}
	}
}
