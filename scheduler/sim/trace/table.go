package trace

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"capstan/scheduler/sim"
)

// maxTableBytes is far above what the most rows take, and bounds a file without line breaks.
const maxTableBytes = 256 << 20

// table is one kind of file of a trace.
type table struct {
	// Its name holds kind, and ends in extension.
	kind, extension string
	separator       rune
	// columns is nil if the file's first line names them.
	columns []string
	maxRows int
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
	at := slices.IndexFunc(r.header, func(name string) bool { return strings.EqualFold(name, column) })
	if at < 0 {
		r.fail("there is no column %s; the first line must name the columns, with commas between them, and has %.200q", column, r.header)
	} else if len(r.cells) != len(r.header) {
		r.fail("it has %d cells, and needs %d: %s", len(r.cells), len(r.header), strings.Join(r.header, ", "))
	}
	if r.err != nil {
		return ""
	}
	return r.cells[at]
}

// name refuses a spreadsheet's line of sums, which would pass for a very large job or node.
func (r *row) name(column string) string {
	name := r.text(column)
	if slices.Contains([]string{"", "total", "sum"}, strings.ToLower(name)) {
		r.fail("%s is %q; give the row a name, or remove it if it holds sums", column, name)
	}
	return name
}

func (r *row) number(column string) int64 {
	text := r.text(column)
	// Data frames write 12.0 in a column that has gaps.
	value, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 56)
	if err != nil {
		r.fail("%s is %.40q, and must be a whole number in plain digits", column, text)
		return 0
	}
	return int64(value)
}

func (r *row) seconds(column string) time.Duration {
	seconds := r.number(column)
	if most := int64(sim.MaxDuration / time.Second); seconds > most {
		r.fail("%s is %d, and can be %d at most; count seconds from the start of the trace", column, seconds, most)
	}
	return time.Duration(seconds) * time.Second
}

func visible(entries []fs.DirEntry) (names []string) {
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isFolder(fsys fs.FS, name string) bool {
	info, err := fs.Stat(fsys, name)
	return err == nil && info.IsDir()
}

// find returns name if it is not a folder, and otherwise the table's only file in it.
func (t table) find(fsys fs.FS, name string) (string, error) {
	if !isFolder(fsys, name) {
		return name, nil
	}
	entries, err := fs.ReadDir(fsys, name)
	if err != nil {
		return "", unreadable(name, err)
	}
	names := slices.DeleteFunc(visible(entries), func(file string) bool { return !strings.Contains(file, t.kind) || !hasExtension(t.extension)(file) })
	if len(names) != 1 {
		pattern := strings.ReplaceAll("*"+t.kind+"*"+t.extension, "**", "*")
		return "", fmt.Errorf("%s has %d files named %s, and a trace needs exactly one", path.Join("/", name), len(names), pattern)
	}
	return path.Join(name, names[0]), nil
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", path.Join("/", name), err)
}

// read hands over each row of the table, which is the named file or is in the named folder.
func (t table) read(fsys fs.FS, name string, take func(*row)) error {
	name, err := t.find(fsys, name)
	if err != nil {
		return err
	}
	file, err := fsys.Open(name)
	if err != nil {
		return unreadable(name, err)
	}
	defer func() { _ = file.Close() }()
	limited := &io.LimitedReader{R: file, N: maxTableBytes}
	reader := csv.NewReader(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = t.separator, -1, t.separator != '\t'
	name = path.Join("/", name)
	for header, rows := t.columns, 0; ; {
		cells, err := reader.Read()
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case limited.N == 0:
			return fmt.Errorf("%s has more than the limit of %d MiB", name, maxTableBytes>>20)
		case errors.Is(err, io.EOF) && rows > 0:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%s has no rows", name)
		case err != nil:
			return unreadable(name, err)
		case strings.Join(cells, "") == "":
		case slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\r") }):
			return fmt.Errorf("%s has lines that end in a carriage return alone; save it with Unix or Windows line ends", name)
		case header == nil:
			header = cells
		case rows == t.maxRows:
			return fmt.Errorf("%s has more than the limit of %d rows", name, t.maxRows)
		default:
			for len(cells) > len(header) && cells[len(cells)-1] == "" {
				cells = cells[:len(cells)-1]
			}
			line, _ := reader.FieldPos(0)
			r := &row{origin: fmt.Sprintf("%s:%d", name, line), header: header, cells: cells}
			if take(r); r.err != nil {
				return r.err
			}
			rows++
		}
	}
}
