package config

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// folder makes etc/ from pairs of file name and content.
func folder(pairs ...string) Host {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files["etc/"+pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return Host{FS: files, LookupEnv: os.LookupEnv}
}

func conf(lines ...string) string {
	return "<configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">\n" + strings.Join(lines, "\n") + "\n</configuration>"
}

func set(key, value string) string {
	return "<property><name>" + key + "</name><value>" + value + "</value></property>"
}

func loaded(t *testing.T, fsys Host, path string) *Source {
	t.Helper()
	source, err := Load(fsys, path)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestReaderTakesWhatHadoopTakes(t *testing.T) {
	for name, c := range map[string]struct{ body, want, warning string }{
		"names are trimmed and values are not": {set("\n k\t", " a "), " a ", ""},
		"the attribute form":                   {`<property name="k" value="1"/>`, "1", ""},
		"text in pieces":                       {set("k", "a<!-- no -->&amp;<![CDATA[<b>]]>"), "a&<b>", ""},
		"other parts":                          {"<property><value>1</value><description>a <b>c</b></description><name>k</name></property>", "1", ""},
		"the last duplicate wins":              {set("k", "1") + "\n" + set("k", "2"), "2", "/etc/c.xml:3: k replaces another value at /etc/c.xml:2"},
		"an empty value sets nothing":          {set("k", "1") + set("k", ""), "1", ""},
		"final wins":                           {"<property><name>k</name><value>1</value><final>true</final></property>" + set("k", "2"), "1", "final at"},
		"a variable may come later":            {set("k", "${a}-${b${a}}") + set("a", "1") + set("b1", "2"), "1-2", ""},
		"an unknown variable stays":            {set("k", "${user.name}"), "${user.name}", ""},
		"a template's element":                 {set("k", "1<envVar/>"), "1", "<envVar> inside a name or value"},
		"a property in a property":             {"<property>" + set("k", "1") + "</property>", "1", ""},
		"a misspelt element":                   {set("k", "1") + "<property><name>k</name><vaule>2</vaule></property>", "1", "<vaule> has no effect"},
		"a misspelt property":                  {set("k", "1") + "<Property><name>k</name></Property>", "1", "<Property> has no effect"},
		"two keys in a property":               {"<property><name>j</name><value>0</value><name>k</name><value>1</value></property>", "1", "j has no effect"},
		"an include":                           {`<xi:include href="more/a.xml"><xi:fallback>` + set("k", "0") + "</xi:fallback></xi:include>", "included", ""},
		"an include by URL":                    {`<xi:include href="file:///etc/b.xml"/>`, "included", ""},
		"a fallback":                           {`<xi:include href="gone.xml"><xi:fallback>` + set("k", "0") + "</xi:fallback></xi:include>", "0", ""},
	} {
		fsys := folder("c.xml", conf(c.body), "more/a.xml", conf(`<xi:include href="../b.xml"/>`), "b.xml", conf(set("k", "included")))
		source := loaded(t, fsys, "etc/c.xml")
		expect(t, name, source.Properties, Properties{"k": c.want})
		if got := strings.Join(source.warnings, "\n"); !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%s: got warnings %q, want %q", name, got, c.warning)
		}
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		declared string
		actual   encoding.Encoding
	}{
		{"UTF-8", unicode.UTF8BOM},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"UTF-8", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		{"ISO-8859-1", charmap.ISO8859_1},
		{"GBK", simplifiedchinese.GBK},
	} {
		text, err := c.actual.NewEncoder().String(`<?xml version="1.0" encoding="` + c.declared + `"?>` + "\r\n" + conf(set("k", "café")))
		if err != nil {
			t.Fatal(err)
		}
		expect(t, c.declared, loaded(t, folder("c.xml", text), "etc/c.xml").Properties, Properties{"k": "café"})
	}
}

func TestReaderRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "no <configuration> element",
		"a=1":                              "text outside <configuration>",
		"<configuration>\n<property>":      "/etc/c.xml:2: malformed XML: the file ends too early",
		set("a", "1") + set("b", "2"):      "a second top-level element",
		conf(set("k", "a&b")):              "write & as &amp;",
		conf(set("k", "caf\xe9")):          "declare its encoding",
		conf(set("k", "<b>1</b>")):         "may not stand inside a name or value",
		conf(set("k", "${k}")):             "refers to itself",
		strings.Repeat("<a>", 100):         "nested more than 32 deep",
		conf(`<xi:include href="c.xml"/>`): "includes itself",
		conf(`<xi:include href="x.xml"/>`): "/etc/c.xml:2: cannot read /etc/x.xml",

		conf(`<xi:include href="http://localhost/a.xml"/>`):                       "only local files",
		conf(strings.Repeat(`<xi:include href="empty.xml"/>`, maxFiles)):          "too much to read",
		conf(set("a", "${b}${b}${b}${b}"), set("b", strings.Repeat("x", 1<<20))):  "3 MiB",
		`<?xml version="1.0" encoding="klingon"?>` + conf():                       "klingon",
		conf(`<property><name>k</name><xi:include href="empty.xml"/></property>`): "move it out",
	} {
		_, err := Load(folder("c.xml", content, "empty.xml", conf()), "etc/c.xml")
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", content, err, want)
		}
	}
}

func TestAMissingFileIsNamed(t *testing.T) {
	for path, want := range map[string]string{"etc/c.xml": "/etc/c.xml", "etc": "/etc/capacity-scheduler.xml"} {
		if _, err := Load(folder(SiteFile, conf()), path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAFolderGivesOnlyTheSchedulersKeys(t *testing.T) {
	const gpus = "yarn.resource-types.yarn.io/gpu.maximum-allocation"
	fsys := folder(
		SiteFile, conf(set("hadoop.zk.auth", "secret"), set("site.share", "90"), set(keyMinimumMB, "512")),
		resourcesFile, conf(set(gpus, "2")),
		SchedulerFile, conf(set(prefix+"root.queues", "a"), set(prefix+"root.a.capacity", "${site.share}"), set(prefix+"root.a.stat", "x")))
	source := loaded(t, fsys, "etc")
	expect(t, "folder", source.Properties, settings("root.queues=a; root.a.capacity=90; root.a.stat=x;"+keyMinimumMB+"=512;"+gpus+"=2"))
	expect(t, "site file alone", loaded(t, fsys, "etc/"+SiteFile).Properties, Properties{keyMinimumMB: "512"})

	_, warnings, err := source.Parse()
	if err == nil || !strings.Contains(err.Error(), "/etc/capacity-scheduler.xml:2: children of root add up to 90%") ||
		len(warnings) != 1 || !strings.HasPrefix(warnings[0], "/etc/capacity-scheduler.xml:4: ") {
		t.Errorf("got %q and %v, want both with file and line", warnings, err)
	}
}

func TestXMLReadsBackUnchanged(t *testing.T) {
	properties := Default()
	maps.Copy(properties, Properties{"acl": " admins ", "nobody": " ", "empty": "", `<"k">`: "a\r\n\t&<]]>'é"})
	expect(t, "properties", loaded(t, folder("c.xml", string(properties.XML())), "etc/c.xml").Properties, properties)
}

func FuzzWhateverIsValidSurvivesWriting(f *testing.F) {
	f.Add(string(Default().XML()))
	f.Add(string(settings(nested + "root.b.accessible-node-labels.g.capacity=100; root.b.maximum-allocation=memory=1G; x=${y}").XML()))
	f.Fuzz(func(t *testing.T, content string) {
		source, err := Load(folder("c.xml", content), "etc/c.xml")
		if err != nil {
			return
		}
		if _, _, err := source.Parse(); err == nil {
			expect(t, "properties", loaded(t, folder("c.xml", string(source.Properties.XML())), "etc/c.xml").Properties, source.Properties)
		}
	})
}

func TestReaderTakesTheEnvironmentEntitiesAndXML11(t *testing.T) {
	t.Setenv("CAPSTAN_SET", "1")
	t.Setenv("CAPSTAN_EMPTY", "")
	for file, want := range map[string]string{
		conf(set("k", "${env.CAPSTAN_SET}${env.CAPSTAN_SET:-2}${env.CAPSTAN_SET-2}")):                           "111",
		conf(set("k", "${env.CAPSTAN_EMPTY:-1}${env.CAPSTAN_EMPTY-2}${env.CAPSTAN_NO--3}")):                     "1-3",
		`<?xml version="1.1"?>` + conf(set("k", "1.1")):                                                         "1.1",
		`<!DOCTYPE configuration [<!ENTITY a "1"> <!ENTITY b '2'> <!ENTITY a "3">]>` + conf(set("k", "&a;&b;")): "12",
	} {
		if got := loaded(t, folder("c.xml", file), "etc/c.xml").Properties["k"]; got != want {
			t.Errorf("%s gave %q, want %q", file, got, want)
		}
	}
	for dtd, want := range map[string]string{
		`<!ENTITY a SYSTEM "b.xml">`:                      "not plain text",
		`<!ENTITY b "1"><!ENTITY a "&b;&b;">`:             "not plain text",
		`<!ENTITY a "` + strings.Repeat("x", 4000) + `">`: "3 MiB",
	} {
		_, err := Load(folder("c.xml", "<!DOCTYPE configuration ["+dtd+"]>"+conf(set("k", strings.Repeat("&a;", 1000)))), "etc/c.xml")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gave %v, want %q", dtd, err, want)
		}
	}
}
