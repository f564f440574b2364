package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// documented returns the status that docs/hadoop.md gives each key, with * for its placeholders.
func documented(t *testing.T) map[string]string {
	page, err := os.ReadFile("../../docs/hadoop.md")
	if err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile("(?m)^\\| (`[^|]+) \\| (supported|differs|unsupported) \\|")
	key, placeholder := regexp.MustCompile("`([^`]+)`"), regexp.MustCompile(`<\w+>`)
	statuses := map[string]string{}
	for _, cells := range row.FindAllStringSubmatch(string(page), -1) {
		for _, match := range key.FindAllStringSubmatch(cells[1], -1) {
			name := placeholder.ReplaceAllString(match[1], "*")
			if rest, ok := strings.CutPrefix(name, "PRE."); ok {
				name = PreemptionPrefix + rest
			}
			statuses[name] = cells[2]
		}
	}
	return statuses
}

func TestThePageOnHadoopListsExactlyTheKnownKeys(t *testing.T) {
	statuses, unknown := documented(t), documented(t)
	check := func(name string, k knownKey) {
		if status, listed := statuses[name]; !listed || k.unsupported() != (status == "unsupported") {
			t.Errorf("the page says %q of %s, and the catalogue %q", status, name, k.notice)
		}
		delete(unknown, name)
	}
	for _, k := range queueKeys {
		check("Q."+k.pattern, k)
	}
	for _, k := range clusterKeys {
		if !strings.HasPrefix(k.pattern, "capstan.") {
			check(strings.TrimPrefix(k.pattern, prefix), k)
		}
	}
	expect(t, "keys that only the page has", unknown, map[string]string{})
}
