package admission

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestNotKnowingTheProviderLiftsAndLosesNothing(t *testing.T) {
	free, limited := newSpace(t, "free", nil), newSpace(t, "limited", nil)
	clouds := map[string]string{"": "policy-unknown-provider", "hetzner": "policy-unmapped-class"}
	for cloud := range clouds {
		apiserver.Must(t, limited.create(t, tenant, service("web"+cloud, cloud, nil)))
		apiserver.Must(t, free.create(t, tenant, service("web"+cloud, cloud, annotations{proxyIntent: "true"})))
	}
	forgetful := strings.NewReplacer("provider: scaleway", "provider: auto", "example.com/hetzner: hetzner", "").Replace(values)
	apiserver.Must(t, release.Upgrade(t.Context(), forgetful))
	remember := sync.OnceFunc(func() { apiserver.Must(t, release.Upgrade(context.Background(), values)) })
	t.Cleanup(remember)

	const removal = `{"metadata":{"annotations":{"` + proxyIntent + `":null}}}`
	for cloud, code := range clouds {
		name := "web" + cloud
		wantDenied(t, limited.patch(t, tenant, name, annotate(scw+"protocol-http", "true")), code)
		apiserver.Must(t, limited.patch(t, tenant, name, `{"metadata":{"labels":{"tier":"web"}}}`))
		apiserver.Must(t, limited.patch(t, controller, name, annotate("example.com/load-balancer-id", "1")))

		want := written(t, free.get(t, name))
		wantDenied(t, free.patch(t, tenant, name, removal), "intent-no-provider")
		free.kubectl(t, service(name, cloud, annotations{proxyIntent: "true"}), "replace")
		if got := written(t, free.get(t, name)); got != want {
			t.Errorf("after a replace: got %s, want %s", got, want)
		}
	}
	remember()
	for cloud := range clouds {
		apiserver.Must(t, free.patch(t, tenant, "web"+cloud, removal))
		if got := (&app{space: free, name: "web" + cloud, provider: cloud}).behaviour(t).proxy; got != "" {
			t.Errorf("web%s still has PROXY %s", cloud, got)
		}
	}
}
