package main

import (
	"encoding/json"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/grpclog"
)

func TestLibrariesLogInJSONToo(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	hclog.DefaultOutput = file
	defer func() { hclog.DefaultOutput = os.Stderr }()
	logger := (&logFlags{level: hclog.Info, json: true}).start()
	logger.Debug("too fine")
	logger.Named("s1").With("after", time.Second).Info("two\nlines", "address", &net.TCPAddr{IP: net.IPv6loopback, Port: 1}, "count", 2)
	log.Print("from net/http")
	grpclog.Error("from gRPC")

	text, _ := os.ReadFile(file.Name())
	var lines []map[string]any
	for line := range strings.Lines(string(text)) {
		lines = append(lines, nil)
		if err := json.Unmarshal([]byte(line), &lines[len(lines)-1]); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
	}
	if len(lines) != 3 || lines[0]["@module"] != "s1" || lines[0]["after"] != "1s" || lines[0]["address"] != "[::1]:1" || lines[0]["count"] != 2.0 ||
		lines[1]["@message"] != "from net/http" || lines[2]["@module"] != "grpc" {
		t.Errorf("the log is:\n%s", text)
	}
}
