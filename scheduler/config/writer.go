package config

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// escaper also spells out the characters that an XML reader would normalise.
var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "\r", "&#13;", "\n", "&#10;", "\t", "&#9;")

// XML writes the properties, sorted, as a capacity-scheduler.xml that Load reads back unchanged.
func (p Properties) XML() []byte {
	out := bytes.NewBufferString(xml.Header + "<configuration>\n")
	for _, key := range slices.Sorted(maps.Keys(p)) {
		name, value := escaper.Replace(key), escaper.Replace(p[key])
		if value == "" {
			// An empty <value> element would leave the key unset.
			fmt.Fprintf(out, "  <property name=\"%s\" value=\"\"/>\n", name)
		} else {
			fmt.Fprintf(out, "  <property>\n    <name>%s</name>\n    <value>%s</value>\n  </property>\n", name, value)
		}
	}
	out.WriteString("</configuration>\n")
	return out.Bytes()
}
