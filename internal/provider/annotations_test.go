package provider

import (
	"strings"
	"testing"
)

func TestADeprecatedKeyThatNamesAnotherHasItAsItsSuccessor(t *testing.T) {
	for _, v := range builtIn {
		index := indexKeys(v.keys)
		for _, k := range v.keys {
			named, _, _ := strings.Cut(strings.TrimPrefix(k.deprecated, "use "), ",")
			if index.find(named) != nil && k.successor != named {
				t.Errorf("%s: set successor to %s, or a rule on that key misses this one", k.name, named)
			}
		}
	}
}
