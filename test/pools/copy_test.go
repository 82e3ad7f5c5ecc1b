package pools

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// exportAs is a live Service's manifest under another name, with lbshim's record and address still in it.
func (u tenant) exportAs(name string, live *corev1.Service) string {
	svc := naming(live.Spec.LoadBalancerIP, service(name, ""))
	svc.APIVersion, svc.Kind, svc.Annotations = "v1", "Service", live.Annotations
	text, err := json.Marshal(svc)
	apiserver.Must(u, err)
	return string(text)
}

func TestACopyKeepsItsOwnAddressThroughEveryApply(t *testing.T) {
	for _, commands := range [][2]string{{"apply", "apply"}, {"apply --server-side", "apply --server-side"}, {"create", "replace"}} {
		t.Run(commands[1], func(t *testing.T) {
			u := newTenant(t, "reapplied")
			original := u.create(service("a", "reapplied"))
			file := u.exportAs("c", original)
			send := func(command string) (warnings string) {
				out, err := u.server.Kubectl(t.Context(), file, append(strings.Fields(command), "--filename=-", "--namespace", u.namespace)...)
				apiserver.Must(t, err)
				return out.Stderr
			}
			warnings := send(commands[0])
			own := u.get("c").Spec.LoadBalancerIP
			for _, want := range []string{"[pool-address-replaced]", own, original.Spec.LoadBalancerIP} {
				if !strings.Contains(warnings, want) {
					t.Errorf("no %s in the create's warnings: %s", want, warnings)
				}
			}
			send(commands[1])
			u.expectAddress(u.get("c"), own)
			u.remove("a")
			apiserver.Eventually(t, u.inStep)
			send(commands[1])
			u.expectAddress(u.get("c"), own)
			u.expectInStep()
		})
	}
}

func TestAnEditedCopyGetsAnAddressOfItsOwn(t *testing.T) {
	u := newTenant(t, "edited")
	original := u.create(service("source", "reapplied"))
	original.Annotations["lbshim.io/l4-mode"] = "true"
	for range 2 {
		u.kubectl(u.exportAs("edited", original), "apply", "--filename=-")
		u.expectInStep()
	}
}

func TestARestoreWithOneTakenAddressRenumbersOneService(t *testing.T) {
	u := newTenant(t, "restored")
	names := []string{"a", "b", "c"}
	var backup []string
	for i, name := range names {
		// Dry runs store nothing, like a cluster that has since been lost.
		svc, err := u.services.Create(t.Context(), service(name, "restored"), dryRun)
		apiserver.Must(t, err)
		backup = append(backup, strings.ReplaceAll(u.exportAs(name, svc), "192.0.2.130", fmt.Sprint("192.0.2.13", i)))
	}
	u.expectAddress(u.create(service("newcomer", "restored")), "192.0.2.130")
	u.kubectl(strings.Join(backup, "\n"), "create", "--filename=-")
	for i, want := range []string{"192.0.2.139", "192.0.2.131", "192.0.2.132"} {
		u.expectAddress(u.get(names[i]), want)
	}
	u.expectInStep()
}
