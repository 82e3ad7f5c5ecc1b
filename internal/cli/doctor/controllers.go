package doctor

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/finding"
)

// checkControllers names the users outside ccmUsers whom the webhook takes for a cloud controller by their rights:
// they may write every Service's status, and may not create Services.
func (c *checker) checkControllers(ctx context.Context) Result {
	writers, err := c.statusOnlyWriters(ctx)
	if kube.LacksPermission(err) {
		return result(Unknown, "cannot read who may write Services' status: %s", kube.Explain(err))
	}
	if err != nil {
		return couldNotCheck(err)
	}
	var unlisted []string
	for _, user := range writers {
		if user != serviceAccountUser(c.release.Namespace, c.release.Name) && !c.cfg.Policy.CCMUsers.Match(user) {
			unlisted = append(unlisted, finding.Quote(user))
		}
	}
	if len(unlisted) == 0 {
		return result(Pass, "RBAC gives a cloud controller's rights to no user outside policy.ccmUsers")
	}
	return result(Warn, "policy.ccmUsers leaves out %s, whom RBAC gives a cloud controller's rights; "+
		"lbshim lets such a user write back the provider's own keys, and judges its other edits", finding.Some(unlisted)).
		fix("if it runs your load balancers, add it to config.policy.ccmUsers; if not, take away its right to services/status")
}

// statusOnlyWriters counts only a role that names services/status: one for every resource is the garbage collector's.
func (c *checker) statusOnlyWriters(ctx context.Context) ([]string, error) {
	rbac := c.client.RbacV1()
	roles, err := kube.List[*rbacv1.ClusterRole](ctx, rbac.ClusterRoles().List, metav1.ListOptions{}, nil)
	if err != nil {
		return nil, err
	}
	bindings, err := kube.List[*rbacv1.ClusterRoleBinding](ctx, rbac.ClusterRoleBindings().List, metav1.ListOptions{}, nil)
	if err != nil {
		return nil, err
	}
	allowedTo := func(verbs []string, resources ...string) sets.Set[string] {
		granting := sets.New[string]()
		for _, role := range roles {
			if slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return grants(rule, verbs, resources) }) {
				granting.Insert(role.Name)
			}
		}
		return usersOf(bindings, granting)
	}
	writers := allowedTo([]string{"patch", "update"}, "services/status")
	return sets.List(writers.Difference(allowedTo([]string{"create"}, "services", rbacv1.ResourceAll))), nil
}

// grants reports whether a rule gives any of the verbs on any of the core resources, whatever the object's name.
func grants(rule rbacv1.PolicyRule, verbs, resources []string) bool {
	return len(rule.ResourceNames) == 0 &&
		sets.New(rule.APIGroups...).HasAny("", rbacv1.APIGroupAll) &&
		sets.New(rule.Resources...).HasAny(resources...) &&
		(slices.Contains(rule.Verbs, rbacv1.VerbAll) || sets.New(rule.Verbs...).HasAny(verbs...))
}

// usersOf leaves groups out, as the cluster does not list their members.
func usersOf(bindings []*rbacv1.ClusterRoleBinding, roles sets.Set[string]) sets.Set[string] {
	users := sets.New[string]()
	for _, binding := range bindings {
		for _, subject := range binding.Subjects {
			switch {
			case !roles.Has(binding.RoleRef.Name):
			case subject.Kind == rbacv1.UserKind:
				users.Insert(subject.Name)
			case subject.Kind == rbacv1.ServiceAccountKind:
				users.Insert(serviceAccountUser(subject.Namespace, subject.Name))
			}
		}
	}
	return users
}

func serviceAccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}
