package provider

import (
	"maps"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/finding"
)

func checkAWSChange(old, s service, out *report) {
	awsOf(s).addReadings(out, func(after awsService) []finding.Finding {
		before := awsOf(old)
		if after.kind != awsOf(s).kind {
			// In this reading the live Service has the class too.
			before.kind = after.kind
		}
		var found report
		checkAWSEdit(before, after, &found)
		return found.findings
	})
}

func checkAWSEdit(before, after awsService, out *report) {
	old, s := before.service, after.service
	if before.kind != after.kind && old.Spec.LoadBalancerClass == nil && s.Spec.LoadBalancerClass == nil {
		checkAWSOwnerChange(before, after, out)
		return
	}
	checkAWSSchemeChange(before, after, out)
	checkAWSLingering(before, after, out)
	if before.targetsPods() != after.targetsPods() {
		out.warnf(codeRiskyChange, awsTargetType,
			"another target type replaces the target groups, so connections drop until the new targets are healthy; choose a quiet time")
	}
	if after.is(awsNewer) && !old.isTrue(awsNoGroups) && s.isTrue(awsNoGroups) {
		out.warnf(codeChangeFails, awsNoGroups,
			"the controller fails if the NLB has security groups, as it has by default; recreate the Service")
	}
	if !after.is(awsLegacyNLB) {
		return
	}
	if changed(old, s, awsSubnets) {
		out.warnf(codeChangeIgnored, awsSubnets,
			"the legacy cloud provider does not move a live NLB to %s; recreate the Service to apply it",
			finding.Quote(s.get(awsSubnets)))
	}
	for i := range s.Spec.Ports {
		if port := &s.Spec.Ports[i]; before.endsTLS(port) != after.endsTLS(port) && before.portNamed(port.Name) != nil {
			out.warnf(codeChangeFails, awsCertificate,
				"the legacy cloud provider adds the new listener for port %d before it removes the old one, "+
					"which AWS is likely to refuse; remove the port first, then add it again", port.Port)
		}
	}
}

func checkAWSOwnerChange(before, after awsService, out *report) {
	field := awsType
	if !changed(before.service, after.service, awsType) {
		field = awsTargetType
	}
	from, to := before.get(field), after.get(field)
	// The legacy provider tells the two kinds apart by the hostname, which a manifest lacks.
	hostname := before.Status.LoadBalancer.Ingress[0].Hostname
	isClassic := strings.HasSuffix(hostname, ".elb.amazonaws.com") || hostname == "" && before.is(awsClassic)
	switch {
	case before.is(awsNobody):
	case before.is(awsController):
		out.disruptive(field, from, to, "takes the Service from AWS Load Balancer Controller, which deletes its NLB")
	case !after.is(awsLegacy):
		out.disruptive(field, from, to,
			"takes the Service from the legacy cloud provider, which leaves its load balancer behind, unmanaged")
	case after.is(awsClassic) != isClassic:
		out.errorf(codeChangeFails, field,
			"the legacy cloud provider cannot turn a live load balancer into another type, and fails on %s; "+
				"keep the old value, or create a new Service", finding.Quote(to))
	}
}

func checkAWSSchemeChange(before, after awsService, out *report) {
	was, wasStated := before.isInternal()
	now, stated := after.isInternal()
	field := awsScheme
	if after.is(awsLegacy) || !changed(before.service, after.service, awsScheme) {
		field = awsInternal
	}
	const effect = "deletes the NLB, even a protected one, and makes another with a new hostname"
	switch {
	case was == now:
	case after.is(awsLegacy) || !stated:
		out.warnf(codeChangeIgnored, field, "a live load balancer stays %s after this edit; recreate the Service to change that",
			map[bool]string{true: "internal", false: "public"}[was])
	case wasStated && after.is(awsController):
		out.disruptive(field, before.get(field), after.get(field), effect)
	default:
		out.warnf(codeRiskyChange, field, "unless the NLB has that scheme already, %s %s; check it at AWS first",
			finding.Quote(after.get(field)), effect)
	}
}

// checkAWSLingering finds attributes that leave a list. The controllers send only those that are listed.
func checkAWSLingering(before, after awsService, out *report) {
	for _, name := range []string{awsGroupAttributes, awsAttributes} {
		if after.is(awsClassic) || after.is(awsLegacy) && name == awsAttributes {
			continue
		}
		was, now := before.mapAt(name), after.mapAt(name)
		gone := slices.DeleteFunc(slices.Sorted(maps.Keys(was)), func(item string) bool {
			_, stays := now[item]
			return stays || item == awsProxyAttribute && (after.is(awsNewer) || was[item] == "false")
		})
		if len(gone) > 0 {
			out.warnf(codeChangeIgnored, name,
				"AWS keeps %s, though it is no longer listed; to change it, list it with the value that you want",
				finding.Quote(gone[0]+"="+was[gone[0]]))
		}
	}
}

func awsChangesScheme(old, s service) bool {
	was, _ := awsOf(old).isInternal()
	now, stated := awsOf(s).isInternal()
	return awsOf(s).is(awsNewer) && stated && was != now
}

func awsRemapsSubnets(old, s service) bool {
	return awsChangesScheme(old, s) || awsOf(s).is(awsNewer) && changed(old, s, awsSubnets)
}
