package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
)

// List reads a collection page by page, and returns the items that keep accepts. A nil keep accepts all.
func List[Item runtime.Object, Page runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (Page, error), options metav1.ListOptions, keep func(Item) bool,
) ([]Item, error) {
	var items []Item
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	// With allocation, an item that is kept does not keep its whole page in memory.
	err := pages.EachListItemWithAlloc(ctx, options, func(object runtime.Object) error {
		if item := object.(Item); keep == nil || keep(item) {
			items = append(items, item)
		}
		return nil
	})
	return items, err
}

// Nodes returns every node, without its list of images and its field managers, which are most of its size.
func Nodes(ctx context.Context, client kubernetes.Interface) ([]*corev1.Node, error) {
	return List(ctx, client.CoreV1().Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) bool {
		node.Status.Images, node.ManagedFields = nil, nil
		return true
	})
}

// RefuseMissingNamespace keeps a mistyped namespace from reading as an empty one. All namespaces pass,
// and so does one that the user may not read.
func RefuseMissingNamespace(ctx context.Context, client kubernetes.Interface, namespace string) error {
	if namespace != metav1.NamespaceAll {
		if _, err := client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
