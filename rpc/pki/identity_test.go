package pki

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	for _, id := range []Identity{
		{Server, "server-1", nil},
		{Agent, "worker-*", nil},
		{Agent, "*", nil},
		{User, "zoë@example.org", slices.Repeat([]string{"eng"}, maxGroups)},
	} {
		if err := id.Validate(); err != nil {
			t.Errorf("%v: %v", id, err)
		}
	}
	bad := []Identity{
		{"root", "ana", nil},
		{User, "ana*", nil},
		{Server, "*", nil},
		{Agent, "worker-**", nil},
		{Agent, "*-worker", nil},
		{User, "ana", slices.Repeat([]string{"eng"}, maxGroups+1)},
	}
	for _, name := range []string{"", "..", "a b", "a,b", "a/b", `a\b`, "a\n", "a\u202e", "\xff", strings.Repeat("a", 254)} {
		bad = append(bad, Identity{Agent, name, nil}, Identity{User, "ana", []string{name}})
	}
	for _, id := range bad {
		if err := id.Validate(); !errors.Is(err, ErrBadIdentity) {
			t.Errorf("%q: got %v, want ErrBadIdentity", id, err)
		}
	}
}

func TestSpeaksFor(t *testing.T) {
	for _, c := range []struct {
		role       Role
		name, node string
		want       bool
	}{
		{Agent, "worker-1", "worker-1", true},
		{Agent, "worker-1", "worker-10", false},
		{Agent, "worker-*", "worker-10", true},
		{Agent, "worker-*", "gpu-1", false},
		{Agent, "*", "", false},
		{Admin, "worker-1", "worker-1", false},
	} {
		if got := (Identity{Role: c.role, Name: c.name}).SpeaksFor(c.node); got != c.want {
			t.Errorf("%s %s speaks for %q: got %v", c.role, c.name, c.node, got)
		}
	}
}
