// Package manual reads the README and docs/, so that tests can run and check what they show.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Page is one file. Its Name is the path from the repository's root.
type Page struct{ Name, Text string }

// Block is a fenced piece of a page.
type Block struct{ Language, Text string }

// Read returns every page of the repository at root.
func Read(root string) (pages []Page, err error) {
	names, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, name := range append(names, filepath.Join(root, "README.md")) {
		text, unread := os.ReadFile(name)
		if unread != nil {
			return nil, unread
		}
		pages = append(pages, Page{strings.TrimPrefix(name, root+"/"), string(text)})
	}
	return pages, err
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// Blocks lists the page's fenced pieces in order.
func (p Page) Blocks() (blocks []Block) {
	for _, match := range fence.FindAllStringSubmatch(p.Text, -1) {
		blocks = append(blocks, Block{match[1], match[2]})
	}
	return blocks
}

// Prose is the page without its blocks.
func (p Page) Prose() string { return fence.ReplaceAllString(p.Text, "") }

// Script returns a block's shell commands, or nothing if it has none.
func (b Block) Script() (script string) {
	if b.Language == "sh" {
		return b.Text
	}
	for line := range strings.Lines(b.Text) {
		if command, typed := strings.CutPrefix(line, "$ "); typed && b.Language == "console" {
			script += command
		}
	}
	return script
}
