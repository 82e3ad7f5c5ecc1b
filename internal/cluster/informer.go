package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// newInformer caches trimmed objects. It also trims each page of a list as it arrives,
// or start-up would need the memory for every whole object at once. So trim may see an object twice.
func newInformer[Object, List runtime.Object](
	client kubernetes.Interface,
	example Object,
	list func(context.Context, metav1.ListOptions) (List, error),
	watchFrom func(context.Context, metav1.ListOptions) (watch.Interface, error),
	trim func(Object),
) cache.SharedIndexInformer {
	nextPage := boundedPages(list)
	source := &cache.ListWatch{
		WatchFuncWithContext: watchFrom,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// With a resourceVersion, older API servers answer from their cache and ignore the limit.
			options.ResourceVersion, options.ResourceVersionMatch = "", ""
			page, err := nextPage(ctx, options)
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, func(item runtime.Object) error {
				trim(item.(Object))
				return nil
			})
		},
	}
	streaming := cache.ToListWatcherWithWatchListSemantics(source, client)
	informer := cache.NewSharedIndexInformer(streaming, example, 0, cache.Indexers{})
	// This fails only on an informer that has started.
	_ = informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(Object); ok {
			trim(object)
		}
		return item, nil
	})
	return informer
}

// HandlerFor gives every kind of event one typed form: old is nil on an add, and current is nil on a delete.
func HandlerFor[T any](changed func(old, current *T)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { changed(nil, item.(*T)) },
		UpdateFunc: func(old, item any) { changed(old.(*T), item.(*T)) },
		DeleteFunc: func(item any) {
			if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = missed.Obj
			}
			if old, ok := item.(*T); ok {
				changed(old, nil)
			}
		},
	}
}

// typed is what a cache of one kind of object returned.
func typed[T any](items []any) []*T {
	objects := make([]*T, len(items))
	for i, item := range items {
		objects[i] = item.(*T)
	}
	return objects
}
