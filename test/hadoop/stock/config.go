package stock

import (
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The files of a Hadoop configuration folder.
const (
	CoreSite          = "core-site.xml"
	YarnSite          = "yarn-site.xml"
	CapacityScheduler = "capacity-scheduler.xml"
)

// Settings are the properties of one file.
type Settings map[string]string

// A Config is the settings of a configuration folder, by file name.
type Config map[string]Settings

// Scheduler returns settings with "yarn.scheduler.capacity." before each name.
func Scheduler(short Settings) Settings {
	full := Settings{}
	for name, value := range short {
		full["yarn.scheduler.capacity."+name] = value
	}
	return full
}

type (
	document struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
)

// layOver adds the settings to the files in a folder, and makes those that are missing.
func (c Config) layOver(t testing.TB, folder string) {
	t.Helper()
	for file, changes := range c {
		path := filepath.Join(folder, file)
		settings := readSettings(t, path)
		maps.Copy(settings, changes)
		var doc document
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			doc.Properties = append(doc.Properties, property{name, settings[name]})
		}
		text, err := xml.MarshalIndent(doc, "", "  ")
		check(t, err)
		check(t, os.WriteFile(path, text, 0o600))
	}
}

func readSettings(t testing.TB, path string) Settings {
	t.Helper()
	settings := Settings{}
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return settings
	}
	check(t, err)
	var doc document
	check(t, xml.Unmarshal(text, &doc))
	for _, p := range doc.Properties {
		settings[p.Name] = p.Value
	}
	return settings
}

// asOptions writes the settings as Hadoop's programs take them on the command line.
func (s Settings) asOptions() (options []string) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		options = append(options, "-D", name+"="+s[name])
	}
	return options
}
