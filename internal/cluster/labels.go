package cluster

import corev1 "k8s.io/api/core/v1"

// CachedNamespaceLabels is NamespaceLabels for a caller that will ask again soon, and so needs no request.
// known is false for a namespace that does not exist, or that the cache has yet to see.
func (v *View) CachedNamespaceLabels(name string) (labels map[string]string, known bool) {
	if v.namespaces == nil {
		return nil, true
	}
	if item, found, _ := v.namespaces.GetStore().GetByKey(name); found {
		return item.(*corev1.Namespace).Labels, true
	}
	return nil, false
}
