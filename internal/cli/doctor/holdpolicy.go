package doctor

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	stableVersion = "v1"
	betaVersion   = "v1beta1"
)

// checkHoldPolicy looks for a release that Helm cannot upgrade or remove, now or after the next cluster upgrade.
func (c *checker) checkHoldPolicy(context.Context) Result {
	var served []string
	for _, version := range []string{stableVersion, betaVersion} {
		list, err := c.client.Discovery().ServerResourcesForGroupVersion(admissionv1.GroupName + "/" + version)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return couldNotCheck(err)
		}
		isPolicy := func(r metav1.APIResource) bool { return r.Kind == "MutatingAdmissionPolicy" }
		if slices.ContainsFunc(list.APIResources, isPolicy) {
			served = append(served, version)
		}
	}
	return judgeHoldPolicy(c.release.HoldPolicy, served)
}

// judgeHoldPolicy takes the version that the release holds, which is empty if its chart does not say.
func judgeHoldPolicy(held string, served []string) Result {
	const upgrade = "run helm upgrade now, with holdPolicy.apiVersion empty, which moves the release to v1"
	servesStable, servesBeta := slices.Contains(served, stableVersion), slices.Contains(served, betaVersion)
	switch {
	case held == "" && servesStable && servesBeta:
		return result(Warn, "the release may hold the hold policy as v1beta1, which Kubernetes is phasing out").fix(upgrade)
	case held == "":
		return result(Unknown, "the release's chart is too old to say whether it has the hold policy")
	case held == stableVersion:
		return result(Pass, "the release has the hold policy as v1")
	case held != betaVersion:
		fix := "keep two replicas on different nodes; docs/install.md#hold-policy says which clusters can have one"
		if len(served) > 0 {
			fix = "run helm upgrade with holdPolicy.enabled and ipMode.action patch; under helm template, also set holdPolicy.apiVersion"
		}
		return result(Warn,
			"the release has no hold policy, so a sync while every replica is down stores VIP until one is back").fix("%s",
			fix)
	case !servesBeta:
		return result(Warn, "the release holds the hold policy as v1beta1, which the cluster no longer serves, "+
			"so Helm can neither upgrade nor remove it").
			fix("serve v1beta1 again for one helm upgrade, or reinstall as docs/install.md#leaving-v1beta1 shows")
	case servesStable:
		return result(Warn, "the release holds the hold policy as v1beta1, which Kubernetes is phasing out; "+
			"once it is gone, Helm can neither upgrade nor remove the release").fix(upgrade)
	}
	return result(Pass, "the release has the hold policy as v1beta1; "+
		"read docs/install.md#leaving-v1beta1 before you upgrade the cluster")
}
