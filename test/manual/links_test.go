package manual

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func anchorsOf(page Page) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(page.Prose(), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkLeadsSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	pages, err := Read("../..")
	if err != nil {
		t.Fatal(err)
	}
	readme := pages[len(pages)-1]
	for _, page := range pages {
		if page != readme && !strings.Contains(readme.Text, "("+page.Name+")") {
			t.Errorf("the README does not list %s", page.Name)
		}
		for _, match := range link.FindAllStringSubmatch(page.Prose(), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			if strings.Contains(file, "://") {
				continue
			} else if file == "" {
				file = path.Base(page.Name)
			}
			target := path.Join("../..", path.Dir(page.Name), file)
			text, _ := os.ReadFile(target)
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(Page{Text: string(text)}), anchor) {
				t.Errorf("%s links to %s, which does not exist", page.Name, match[1])
			}
		}
	}
}
