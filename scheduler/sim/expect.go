package sim

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxReportedRows bounds the apps, queues and nodes in all checkpoints together.
const maxReportedRows = 5_000_000

// absent is expected of a queue or node that should not be there.
const absent = "absent"

// Mismatch is an expectation that did not hold.
type Mismatch struct {
	// Step counts from 0.
	Step int    `json:"step"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Key is such as apps.etl.containers.
	Key    string `json:"key"`
	Wanted string `json:"wanted"`
	Got    string `json:"got"`
}

// String describes the mismatch on one line.
func (m Mismatch) String() string {
	return fmt.Sprintf("%s: steps[%d]: %s: wanted %s, got %s", place{m.File, m.Line}, m.Step, m.Key, m.Wanted, m.Got)
}

// expectation is one value of an `expect`.
type expectation struct {
	at place
	// path begins with apps, queues or nodes and a name, and goes on with JSON keys.
	path   []string
	wanted string
	holds  func(got any) bool
}

type expectations []expectation

const keyRefusedSteps = "refused_steps"

func (l *loader) readExpect(v value) (list expectations) {
	field := v.fields("apps", "queues", "nodes", keyRefusedSteps)
	for _, row := range field("apps").entries() {
		if !l.apps[row.name] {
			row.fail("is not an app that an earlier step submits; correct the name, or move the step")
		}
		list = append(list, readWanted(row, []string{"apps", row.name}, reflect.TypeFor[AppResult]())...)
	}
	for _, row := range field("queues").entries() {
		list = append(list, readRow(row, "queues", reflect.TypeFor[QueueResult]())...)
	}
	for _, row := range field("nodes").entries() {
		if _, known := l.running[row.name]; !known {
			row.fail("has never been a node; with count, the names are NAME-1, NAME-2 and so on")
		}
		list = append(list, readRow(row, "nodes", reflect.TypeFor[NodeResult]())...)
	}
	if refused := field(keyRefusedSteps); refused.present() {
		steps := []int64{}
		for _, item := range refused.items() {
			steps = append(steps, item.integer(0, 0, math.MaxInt32))
		}
		list = append(list, equalTo(refused, []string{keyRefusedSteps}, steps))
	}
	return list
}

func readRow(v value, table string, shape reflect.Type) expectations {
	if path := []string{table, v.name}; !v.is(yaml.ScalarNode) || v.text("") != absent {
		return readWanted(v, path, shape)
	}
	return expectations{equalTo(v, []string{table, v.name}, absent)}
}

func equalTo(v value, path []string, wanted any) expectation {
	text := fmt.Sprint(wanted)
	return expectation{v.at(), path, text, func(got any) bool { return fmt.Sprint(got) == text }}
}

// readWanted reads what is expected of a part of the result, whose type says which keys and values it can have.
func readWanted(v value, path []string, shape reflect.Type) (list expectations) {
	v.required()
	switch shape.Kind() {
	case reflect.Struct, reflect.Map:
		if shape.Kind() == reflect.Struct {
			v.fields(jsonKeys(shape)...)
		}
		for _, entry := range v.entries() {
			if field, known := fieldOf(shape, entry.name); known {
				list = append(list, readWanted(entry, append(slices.Clone(path), entry.name), field.Type)...)
			}
		}
		return list
	case reflect.Bool:
		return expectations{equalTo(v, path, v.flag(false))}
	case reflect.String:
		return expectations{wantedText(v, path)}
	case reflect.Float64:
		return expectations{wantedFraction(v, path)}
	default:
		if strings.HasSuffix(v.name, "_mb") {
			return expectations{equalTo(v, path, v.megabytes(0))}
		}
		return expectations{equalTo(v, path, v.integer(0, 0, math.MaxInt64))}
	}
}

func wantedText(v value, path []string) expectation {
	text := v.text("")
	e := equalTo(v, path, text)
	switch {
	case text == "":
		e.wanted = "nothing"
	case v.name == "diagnostics" || v.name == "message":
		e.wanted, e.holds = fmt.Sprintf("text with %q", text), func(got any) bool { return strings.Contains(fmt.Sprint(got), text) }
	case v.name == "queue":
		e.holds = func(got any) bool { return got == text || strings.HasSuffix(fmt.Sprint(got), "."+text) }
	}
	return e
}

// wantedFraction compares to as many decimals as were written, and at least two.
func wantedFraction(v value, path []string) expectation {
	wanted := scalar(v, 0, "a fraction such as 0.25", func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && f >= 0
	})
	_, decimals, _ := strings.Cut(v.text(""), ".")
	tolerance := math.Pow10(-max(len(decimals), 2))/2 + 1e-12
	return expectation{v.at(), path, v.text(""), func(got any) bool {
		f, isNumber := got.(float64)
		return isNumber && math.Abs(f-wanted) <= tolerance
	}}
}

func jsonKeys(shape reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(shape) {
		if !field.Anonymous {
			keys = append(keys, field.Tag.Get("json"))
		}
	}
	return keys
}

// fieldOf finds a struct's field by its JSON key. A map has every key.
func fieldOf(shape reflect.Type, key string) (reflect.StructField, bool) {
	if shape.Kind() == reflect.Map {
		return reflect.StructField{Type: shape.Elem()}, true
	}
	for _, field := range reflect.VisibleFields(shape) {
		if field.Tag.Get("json") == key {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func (list expectations) check(w *world) error {
	result := w.result()
	if w.reportedRows += len(result.Apps) + len(result.Queues) + len(result.Nodes); w.reportedRows > maxReportedRows {
		return fmt.Errorf("the results of all expect steps have more than %d rows; use fewer of them", maxReportedRows)
	}
	w.outcome.Checkpoints = append(w.outcome.Checkpoints, result)
	for _, e := range list {
		if got := w.lookUp(result, e.path); !e.holds(got) {
			w.outcome.Mismatches = append(w.outcome.Mismatches,
				Mismatch{Step: w.step, File: e.at.file, Line: e.at.line, Key: strings.Join(e.path, "."), Wanted: e.wanted, Got: fmt.Sprint(got)})
		}
	}
	return nil
}

// lookUp returns the value at a path, or else an error that no expectation matches.
func (w *world) lookUp(result Result, path []string) any {
	if path[0] == keyRefusedSteps {
		return w.outcome.RefusedSteps
	}
	row, err := w.row(result, path[0], path[1])
	switch {
	case len(path) == 2 && err != nil:
		return absent
	case len(path) == 2:
		return "present"
	case err != nil:
		return err
	}
	part := reflect.ValueOf(row)
	for _, key := range path[2:] {
		if field, _ := fieldOf(part.Type(), key); part.Kind() == reflect.Struct {
			part = part.FieldByIndex(field.Index)
		} else if part = part.MapIndex(reflect.ValueOf(key)); !part.IsValid() {
			return fmt.Errorf("nothing, as the cluster has no %s", key)
		}
	}
	return part.Interface()
}

func (w *world) row(result Result, table, name string) (any, error) {
	switch table {
	case "apps":
		return result.Apps[slices.Index(w.apps, w.appNamed[name])], nil
	case "queues":
		q, err := w.Config().Find(name)
		if err != nil {
			return nil, err
		}
		return result.Queues[slices.IndexFunc(result.Queues, func(r QueueResult) bool { return r.Path == q.Path })], nil
	default:
		at := slices.IndexFunc(result.Nodes, func(r NodeResult) bool { return r.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("nothing, as %s has been removed", name)
		}
		return result.Nodes[at], nil
	}
}
