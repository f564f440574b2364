package rest

import (
	"strings"
	"testing"
)

func TestEveryRouteThatChangesSomethingIsAudited(t *testing.T) {
	harmless := map[string]bool{findMasterRoute: true, "POST " + api + "/scheduler-conf/validate": true, "POST " + api + "/apps/new-application": true}
	for pattern := range routes {
		if got, want := actions[pattern].name != "", !strings.HasPrefix(pattern, "GET ") && !harmless[pattern]; got != want {
			t.Errorf("%s: audited is %t", pattern, got)
		}
	}
}
