package provider

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Some annotations are lists of name=value items that lbshim shares with the user. Each item is a setting of its own,
// named annotation[item]. No annotation can have such a name, so a release that knows no items drops them from its record.

func itemKey(annotation, item string) string { return annotation + "[" + item + "]" }

func cutItemKey(key string) (annotation, item string, ok bool) {
	annotation, rest, _ := strings.Cut(key, "[")
	if item, ok = strings.CutSuffix(rest, "]"); !ok || !isItemList(annotation) {
		return key, "", false
	}
	return annotation, item, true
}

// AnnotationOf returns the annotation that holds a setting: the list for an item, and otherwise the key itself.
func AnnotationOf(key string) string {
	annotation, _, _ := cutItemKey(key)
	return annotation
}

// Items returns the settings inside an annotation. It is nil unless that is a list of items.
func Items(annotation, list string) map[string]string {
	if !isItemList(annotation) {
		return nil
	}
	items := map[string]string{}
	for _, item := range splitItems(list) {
		name, value := cutItem(item)
		items[itemKey(annotation, name)] = value
	}
	return items
}

// splitItems cuts at each comma that no backslash escapes, and keeps the spelling of each item.
func splitItems(list string) []string {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	var items []string
	start := 0
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\\':
			i++
		case ',':
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}

func cutItem(item string) (name, value string) {
	name, value, _ = strings.Cut(item, "=")
	return strings.TrimSpace(name), strings.TrimSpace(value)
}

// editItem is the edit of the whole list that sets or removes one item. A new value goes first,
// where a stray comma or backslash at the end of the user's list cannot spoil it.
func editItem(svc *corev1.Service, key, value string, set bool) Edit {
	if current, present := Setting(svc, key); present == set && current == value {
		return Edit{}
	}
	annotation, name, _ := cutItemKey(key)
	items := slices.DeleteFunc(splitItems(svc.Annotations[annotation]), func(item string) bool {
		other, _ := cutItem(item)
		return other == name
	})
	if set {
		items = slices.Insert(items, 0, name+"="+value)
	}
	if len(items) == 0 {
		return Edit{Remove: []string{annotation}}
	}
	return setKey(annotation, strings.Join(items, ","))
}
