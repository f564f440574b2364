//go:build hadoop

// Package wire tests our messages, IPC and tokens against Hadoop's own classes. It needs Java and Maven.
package wire

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// java is the one JVM that all tests share. Its commands are in capstan.wire.Main.
var java struct {
	in  io.WriteCloser
	out *bufio.Reader
}

func TestMain(m *testing.M) {
	// Without arguments, the oracle builds its jar if that is stale, and then only prints its usage.
	if output, _ := exec.Command("../oracle").CombinedOutput(); !strings.Contains(string(output), "usage:") {
		log.Fatalf("cannot build the Java side, which needs Java 17 and Maven:\n%s", output)
	}
	classPath := "../target/oracle.jar:" + string(must(os.ReadFile("../target/classpath")))
	jvm := exec.Command("java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, "capstan.wire.Main")
	jvm.Stderr = os.Stderr
	java.in, java.out = must(jvm.StdinPipe()), bufio.NewReader(must(jvm.StdoutPipe()))
	if err := jvm.Start(); err != nil {
		log.Fatal(err)
	}
	m.Run()
	_ = java.in.Close()
	if err := jvm.Wait(); err != nil {
		log.Fatal(err)
	}
}

// try returns a command's result, or "threw" and the exception.
func try(words ...any) string {
	texts := make([]string, len(words))
	for i, word := range words {
		if data, isBytes := word.([]byte); isBytes {
			word = hex.EncodeToString(data)
		}
		texts[i] = fmt.Sprint(word)
	}
	must(fmt.Fprintln(java.in, strings.Join(texts, "\t")))
	return strings.TrimSuffix(must(java.out.ReadString('\n')), "\n")
}

func ask(t *testing.T, words ...any) string {
	t.Helper()
	result := try(words...)
	if strings.HasPrefix(result, "threw ") {
		t.Fatalf("%s %s", words[0], result)
	}
	return result
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
