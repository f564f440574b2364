package settings

import (
	"errors"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/spf13/pflag"
)

type list struct{ pflag.Value }

func (list) Type() string { return "name=host:port,..." }

func load(t *testing.T, text string, environment []string, args ...string) *Loader {
	t.Chdir(t.TempDir())
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String(FileFlag, "etc/s.yaml", "")
	flags.String("data-dir", "", "a `directory`")
	flags.String("rack", "", "")
	flags.String("label", "", "")
	flags.Int("vcores", 0, "")
	flags.Bool("join", false, "")
	flags.StringSlice("hosts", nil, "")
	flags.String("peers", "", "")
	flags.Lookup("peers").Value = list{flags.Lookup("peers").Value}
	if err := errors.Join(os.Mkdir("etc", 0o700), os.WriteFile("etc/s.yaml", []byte(text), 0o600), flags.Parse(args)); err != nil {
		t.Fatal(err)
	}
	l := &Loader{Prefix: "X_", Flags: flags}
	l.Load(environment)
	return l
}

func (l *Loader) expect(t *testing.T, name, value, origin string) {
	t.Helper()
	if flag := l.Flags.Lookup(name); flag.Value.String() != value || l.Origins[name] != origin || flag.Changed != (origin != "") || l.Problems != nil {
		t.Errorf("%s is %q from %q, want %q from %q; problems: %v", name, flag.Value, l.Origins[name], value, origin, l.Problems)
	}
}

func TestFlagsWinOverVariablesWhichWinOverTheFile(t *testing.T) {
	l := load(t, "rack: file\nlabel: file\nvcores: 3\n", []string{"X_RACK=variable", "X_LABEL=variable", "X_VCORES=", "X_DATA_DIR=here", "JOIN=true"}, "--rack=flag")
	l.expect(t, "rack", "flag", "--rack")
	l.expect(t, "label", "variable", "X_LABEL")
	l.expect(t, "vcores", "3", "etc/s.yaml:3")
	l.expect(t, "data-dir", "here", "X_DATA_DIR")
	l.expect(t, "join", "false", "")
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune("rack: /r1\r\n")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for text, want := range map[string]string{
		"peers: a=h:1,b=h:2":                "peers a=h:1,b=h:2",
		"peers: [a=h:1, b=h:2]":             "peers a=h:1,b=h:2",
		"peers: {a: h:1, b: h:2}":           "peers a=h:1,b=h:2",
		"peers:\n  a: h:1\n  b: h:2\n":      "peers a=h:1,b=h:2",
		"peers:\n- a: h:1\n- b: h:2\n":      "peers a=h:1,b=h:2",
		"peers: >\n  a=h:1,\n  b=h:2\n":     "peers a=h:1, b=h:2",
		"hosts: [a, b]":                     "hosts [a,b]",
		"rack:\u00a0/r1":                    "rack /r1",
		"join: Yes":                         "join true",
		"join: off":                         "join false",
		"label: 010":                        "label 010",
		"label: no":                         "label no",
		"data-dir: data":                    "data-dir etc/data",
		"data-dir: /data":                   "data-dir /data",
		"\ufeffrack:\t/r1 # a comment\r\n":  "rack /r1",
		string(wide):                        "rack /r1",
		"rack: /r1\n---\nlabel: x\n---\n\n": "rack /r1",
	} {
		name, value, _ := strings.Cut(want, " ")
		load(t, text, nil).expect(t, name, value, "etc/s.yaml:1")
	}
	load(t, "# nothing yet\n", nil).expect(t, "rack", "", "")
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\ndata_dir: x":               `etc/s.yaml:2: unknown key "data_dir"; the nearest is "data-dir"`,
		"dataDir: x":                  `the nearest is "data-dir"`,
		"peer: x":                     `the nearest is "peers"`,
		"settings: other.yaml":        `unknown key "settings"`,
		"rack: a\nrack: b":            "etc/s.yaml:2: rack is set on line 1 too",
		"vcores: many\njoin: perhaps": `etc/s.yaml:2: join cannot be "perhaps": write true or false`,
		"rack:":                       "etc/s.yaml:1: rack has no value",
		"peers: []":                   "peers has no value",
		"rack: [a, b]":                "rack takes one value",
		"peers:\n  a:\n    host: h":   "peers is nested too deeply on line 3",
		"peers: &p [*p]":              "peers has an alias",
		"peers:\n\ta: h:1":            "etc/s.yaml:2: YAML is indented with spaces",
		"rack=/r1":                    "etc/s.yaml:1: write YAML",
		"rack: a\nlabel: b: c":        "etc/s.yaml:2: not valid YAML",
		strings.Repeat("#", 300<<10):  "over 256 KiB",
	} {
		if err := errors.Join(load(t, text, nil).Problems...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func TestVariablesAreChecked(t *testing.T) {
	l := load(t, "", []string{"X_DATADIR=x", "X_VCORES=many"})
	if len(l.Warnings) != 1 || !strings.Contains(l.Warnings[0], `X_DATADIR; the nearest is "X_DATA_DIR"`) {
		t.Errorf("the warnings are %q", l.Warnings)
	}
	if len(l.Problems) != 1 || !strings.HasPrefix(l.Problems[0].Error(), `X_VCORES: vcores cannot be "many"`) {
		t.Errorf("the problems are %q", l.Problems)
	}
}
