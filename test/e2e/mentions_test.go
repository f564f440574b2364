package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"capstan/test/manual"
)

// mention finds a command line up to whatever ends it in prose or in a shell.
var mention = regexp.MustCompile("(?m)(?:^|[`(']|\\./|sudo )capstan ([a-z][^`|;#)'\n]*)")

// Prose and tables show commands that cannot run as they stand, so their words and flags are held against --help.
func TestEveryCommandAndFlagThatTheManualMentionsExists(t *testing.T) {
	t.Parallel()
	s, helps, checked := newShell(t), map[string]string{}, 0
	help := func(command []string) string {
		if name := strings.Join(command, " "); helps[name] == "" {
			helps[name] = s.ok(slices.Concat(command, []string{"--help"})...)
		}
		return helps[strings.Join(command, " ")]
	}
	pages, err := manual.Read("../..")
	s.check(err)
	for _, page := range pages {
		for _, match := range mention.FindAllStringSubmatch(strings.ReplaceAll(page.Text, "\\\n", ""), -1) {
			var command []string
			for _, word := range strings.Fields(match[1]) {
				flag, _, _ := strings.Cut(strings.Trim(word, "[]"), "=")
				if _, commands, isGroup := strings.Cut(help(command), "Available Commands:"); word == "--" {
					break
				} else if isGroup && strings.Contains(commands, "\n  "+word+" ") {
					command = append(command, word)
				} else if isFlag := strings.HasPrefix(flag, "--"); isFlag && !strings.Contains(help(command), flag+" ") || !isFlag && isGroup && word == strings.ToLower(word) {
					t.Errorf("%s shows `capstan %s`, but there is no %s", page.Name, match[1], word)
					break
				}
			}
			checked++
		}
	}
	equal(s, "over a hundred commands were found", checked > 100, true)
}
