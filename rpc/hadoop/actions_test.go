package hadoop

import (
	"strings"
	"testing"
)

func TestEveryMethodThatChangesSomethingIsAudited(t *testing.T) {
	for _, methods := range []map[string]method{clientMethods, adminMethods} {
		for name := range methods {
			describe := actions[name]
			if reads := strings.HasPrefix(name, "get") || strings.HasPrefix(name, "check"); reads != (describe == nil) {
				t.Errorf("%s: audited is %t", name, describe != nil)
			} else if !reads && describe([]byte{0xff}).Name == "" {
				t.Errorf("%s has no action for a request that cannot be decoded", name)
			}
		}
	}
}
