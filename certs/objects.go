package certs

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	applyv1 "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/cert"

	"github.com/lbshim/lbshim/internal/api"
)

const (
	mutatingResource   = "mutatingwebhookconfigurations"
	validatingResource = "validatingwebhookconfigurations"
)

// objects watches the Secret and the two webhook configurations, each by name, as RBAC allows no more.
type objects struct {
	client                       kubernetes.Interface
	secret, mutating, validating watched
	changed                      chan struct{}
}

type watched struct {
	store    cache.Store
	informer cache.Controller
}

// registration is one webhook configuration, reduced to its caBundles.
type registration struct {
	resource string
	meta     *metav1.ObjectMeta
	entries  []entry
}

type entry struct {
	name     string
	caBundle []*x509.Certificate
}

func newObjects(client kubernetes.Interface, opts SecretOptions) *objects {
	o := &objects{client: client, changed: make(chan struct{}, 1)}
	admission := client.AdmissionregistrationV1().RESTClient()
	o.secret = o.watch(client.CoreV1().RESTClient(), "secrets", opts.Namespace, opts.Secret, &corev1.Secret{})
	o.mutating = o.watch(admission, mutatingResource, "", opts.Webhook, &admissionv1.MutatingWebhookConfiguration{})
	o.validating = o.watch(admission, validatingResource, "", opts.Webhook, &admissionv1.ValidatingWebhookConfiguration{})
	return o
}

func (o *objects) watch(api cache.Getter, resource, namespace, name string, kind runtime.Object) watched {
	notify := func(any) {
		select {
		case o.changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api, resource, namespace, fields.OneTermEqualSelector("metadata.name", name)),
		ObjectType:    kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    notify,
			UpdateFunc: func(_, object any) { notify(object) },
			DeleteFunc: notify,
		},
	})
	return watched{store: store, informer: informer}
}

// start reports whether the caches filled before ctx ended.
func (o *objects) start(ctx context.Context, running *sync.WaitGroup) bool {
	var synced []cache.InformerSynced
	for _, w := range []watched{o.secret, o.mutating, o.validating} {
		running.Go(func() { w.informer.RunWithContext(ctx) })
		synced = append(synced, w.informer.HasSynced)
	}
	return cache.WaitForCacheSync(ctx.Done(), synced...)
}

// cached returns the one object that w watches, or nil.
func cached[T any](w watched) *T {
	for _, item := range w.store.List() {
		if object, ok := item.(*T); ok {
			return object
		}
	}
	return nil
}

func (o *objects) registrations() []registration {
	var found []registration
	if config := cached[admissionv1.MutatingWebhookConfiguration](o.mutating); config != nil {
		r := registration{resource: mutatingResource, meta: &config.ObjectMeta}
		for _, webhook := range config.Webhooks {
			r.entries = append(r.entries, entry{webhook.Name, decodeBundle(webhook.ClientConfig.CABundle)})
		}
		found = append(found, r)
	}
	if config := cached[admissionv1.ValidatingWebhookConfiguration](o.validating); config != nil {
		r := registration{resource: validatingResource, meta: &config.ObjectMeta}
		for _, webhook := range config.Webhooks {
			r.entries = append(r.entries, entry{webhook.Name, decodeBundle(webhook.ClientConfig.CABundle)})
		}
		found = append(found, r)
	}
	return found
}

// setCABundle writes that one field of every entry. The rest is Helm's.
func (o *objects) setCABundle(ctx context.Context, r registration, cas []*x509.Certificate) error {
	bundle, err := cert.EncodeCertificates(cas...)
	if err != nil {
		return err
	}
	// Both kinds of configuration spell these fields alike.
	change := new(applyv1.MutatingWebhookConfigurationApplyConfiguration).WithResourceVersion(r.meta.ResourceVersion)
	for _, e := range r.entries {
		change.WithWebhooks(applyv1.MutatingWebhook().WithName(e.name).WithClientConfig(applyv1.WebhookClientConfig().WithCABundle(bundle...)))
	}
	patch, err := json.Marshal(change)
	if err != nil {
		return err
	}
	err = o.client.AdmissionregistrationV1().RESTClient().Patch(types.StrategicMergePatchType).
		Resource(r.resource).Name(r.meta.Name).Param("fieldManager", api.FieldManager).Body(patch).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("publish the caBundle: %w", err)
	}
	return nil
}

// saveSecret creates a Secret that has no resourceVersion, and updates any other.
func (o *objects) saveSecret(ctx context.Context, secret *corev1.Secret) (err error) {
	secrets := o.client.CoreV1().Secrets(secret.Namespace)
	if secret.ResourceVersion == "" {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{FieldManager: api.FieldManager})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: api.FieldManager})
	}
	if err != nil {
		return fmt.Errorf("store the certificate: %w", err)
	}
	return nil
}
