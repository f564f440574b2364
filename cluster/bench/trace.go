package bench

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"capstan/proto/apipb"
	"capstan/scheduler"
	"capstan/scheduler/resource"
)

// Trace is a cluster and its tasks, in the format of Alibaba's GPU trace of 2023.
type Trace struct {
	nodes []*apipb.Registration
	tasks []traceTask
}

type traceTask struct {
	// origin is its file and line.
	origin  string
	qos     string
	size    *apipb.Resources
	seconds float64
}

// ReadTrace reads the node list and the pod list in a folder. Tasks' cores and GPUs are rounded up.
func ReadTrace(dir string) (*Trace, error) {
	t := &Trace{}
	err := readTable(dir, "node_list", scheduler.MaxNodes, func(row *row) {
		t.nodes = append(t.nodes, simulatedNode(len(t.nodes), row.resources(math.Floor, "gpu")))
	})
	if err != nil {
		return nil, err
	}
	return t, readTable(dir, "pod_list", MaxApps, func(row *row) {
		// A task that the real cluster never scheduled counts from its creation.
		start := "scheduled_time"
		if row.text(start) == "" {
			start = "creation_time"
		}
		task := traceTask{origin: row.origin, qos: row.text("qos"), size: row.resources(math.Ceil, "num_gpu"), seconds: row.number("deletion_time") - row.number(start)}
		if task.qos == "" || task.seconds < 0 {
			row.fail("it needs a qos, and a deletion_time that is not before its %s", start)
		}
		t.tasks = append(t.tasks, task)
	})
}

// row is one line of a table. It keeps the first problem that reading its cells meets.
type row struct {
	origin        string
	header, cells []string
	err           error
}

func (r *row) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s: %s", r.origin, fmt.Sprintf(format, args...)))
}

func (r *row) text(column string) string {
	at := slices.IndexFunc(r.header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) })
	if at < 0 {
		r.fail("there is no column %s; the first line must name the columns, with commas between them, and has %.200q", column, r.header)
		return ""
	}
	if len(r.cells) != len(r.header) {
		r.fail("it has %d cells, and the first line %d", len(r.cells), len(r.header))
		return ""
	}
	return strings.TrimSpace(r.cells[at])
}

func (r *row) number(column string) float64 {
	text := r.text(column)
	value, err := strconv.ParseUint(text, 10, 40)
	if err != nil {
		r.fail("%s is %.40q, and must be a whole number in plain digits", column, text)
	}
	return float64(value)
}

func (r *row) resources(roundCores func(float64) float64, gpuColumn string) *apipb.Resources {
	return &apipb.Resources{
		MemoryMb: int64(r.number("memory_mib")), Vcores: int64(roundCores(r.number("cpu_milli") / 1000)),
		Named: map[string]int64{resource.GPUName: int64(r.number(gpuColumn))},
	}
}

func findTable(dir, kind string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		name := entry.Name()
		return name[0] == '.' || !strings.Contains(name, kind) || filepath.Ext(name) != ".csv"
	})
	if len(entries) != 1 {
		return "", fmt.Errorf("%s has %d files named *%s*.csv, and a trace needs exactly one", dir, len(entries), kind)
	}
	return filepath.Join(dir, entries[0].Name()), nil
}

func readTable(dir, kind string, limit int, take func(*row)) (err error) {
	path, err := findTable(dir, kind)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader := csv.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, true
	var header []string
	for rows := 0; ; {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF) && rows > 0:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%s has no rows", path)
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case strings.TrimSpace(strings.Join(cells, "")) == "":
		case header == nil:
			header = cells
		case rows == limit:
			return fmt.Errorf("%s has more than the limit of %d rows", path, limit)
		default:
			line, _ := reader.FieldPos(0)
			r := &row{origin: fmt.Sprintf("%s:%d", path, line), header: header, cells: cells}
			if take(r); r.err != nil {
				return r.err
			}
			rows++
		}
	}
}
