package sim

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"time"

	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

const (
	maxFileBytes = 16 << 20
	maxNameBytes = 253
	defaultRack  = "/default-rack"
	nodeVCores   = 64
	containerMB  = 1024
)

// loader follows the names that exist at each step, so that a wrong one is found before anything runs.
type loader struct {
	*Scenario
	apps map[string]bool
	// running says, for each node so far, whether it is still there.
	running    map[string]bool
	nodesAdded int
	labelSet   map[string]bool
	// hosts holds what asks name, which may be nodes that join later.
	hosts    []value
	advanced time.Duration
}

// Load reads a scenario and the configuration that it names. An error gives the
// file, the line and the remedy, and wraps config.ErrInvalid if the configuration is at fault.
// As in config.Load, messages put a slash before each path.
func Load(fsys config.Host, name string) (*Scenario, error) {
	file := path.Join("/", name)
	data, err := readFile(fsys, name)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", file, err)
	}
	top, err := parseYAML(file, data)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Scenario: &Scenario{declared: map[string]bool{}, racks: map[string]string{}},
		apps:     map[string]bool{}, running: map[string]bool{}, labelSet: map[string]bool{},
	}
	field := top.required().fields("config", "properties", "labels", "nodes", "steps", "seed")
	l.Seed = uint64(field("seed").integer(0, math.MinInt64, math.MaxInt64))
	for _, label := range field("labels").entries() {
		l.declared[label.name], l.labelSet[label.name] = label.fields("exclusive")("exclusive").flag(true), true
	}
	for _, item := range field("nodes").items() {
		l.nodes = append(l.nodes, l.readNodes(item)...)
	}
	for _, item := range field("steps").items() {
		l.steps = append(l.steps, step{item.at(), l.readStep(item)})
	}
	base, changes := field("config").text(""), readOverlay(field("properties"))
	if top.doc.err != nil {
		return nil, top.doc.err
	}
	delete(l.labelSet, "")
	l.labels = slices.Sorted(maps.Keys(l.labelSet))

	source := &config.Source{}
	if base != "" {
		if !path.IsAbs(base) {
			base = path.Join(path.Dir(file), base)
		}
		if source, err = config.Load(fsys, path.Join(".", base)); err != nil {
			return nil, fmt.Errorf("%s: %w", field("config").at(), err)
		}
	}
	l.properties = changes.over(source.Properties)
	source.Properties = l.withLabels(l.properties)
	_, warnings, err := source.Parse()
	if err != nil {
		return nil, changes.locateError(err, field("properties").at())
	}
	l.warnings = append(changes.locateAll(warnings), l.unknownHosts()...)
	return l.Scenario, nil
}

func readFile(fsys fs.FS, name string) ([]byte, error) {
	file, err := fsys.Open(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err == nil && len(data) > maxFileBytes {
		return nil, fmt.Errorf("a scenario can have %d MiB; use count instead of repeating", maxFileBytes>>20)
	}
	return data, err
}

func (l *loader) readNodes(v value) (nodes []Node) {
	field := v.fields("name", "count", "memory", "vcores", "resources", "rack", "label")
	field("memory").required()
	name, count := field("name").required().text(""), int(field("count").integer(1, 0, scheduler.MaxNodes))
	node := Node{Origin: v.at().String(), Name: name, Size: readSize(field, nodeVCores), Rack: field("rack").text(defaultRack), Label: field("label").text("")}
	if l.nodesAdded += count; l.nodesAdded > scheduler.MaxNodes {
		v.fail("takes the scenario past %d nodes; use fewer", scheduler.MaxNodes)
	}
	if len(name) > maxNameBytes {
		field("name").fail("is longer than %d bytes; shorten it", maxNameBytes)
	}
	for i := 1; i <= count && v.present(); i++ {
		if field("count").present() {
			node.Name = fmt.Sprintf("%s-%d", name, i)
		}
		if l.running[node.Name] {
			field("name").fail("gives a second node %s; choose another", node.Name)
		}
		if _, known := l.racks[node.Name]; !known {
			l.racks[node.Name] = node.Rack
		}
		l.running[node.Name], l.labelSet[node.Label], nodes = true, true, append(nodes, node)
	}
	return nodes
}

func readSize(field func(string) value, vcores int64) resource.Amounts {
	size := resource.Amounts{
		resource.MemoryName: field("memory").megabytes(containerMB),
		resource.VCoresName: field("vcores").integer(vcores, 0, resource.MaxAmount),
	}
	for _, named := range field("resources").entries() {
		if _, builtIn := size[named.name]; builtIn || named.name == "memory" {
			named.fail("does not belong under resources; use the keys memory and vcores beside it")
		}
		size[named.name] = named.required().integer(0, 0, resource.MaxAmount)
	}
	return size
}

// unknownHosts only warns, since a real master may well prefer a host that is not in the cluster.
func (l *loader) unknownHosts() []string {
	for _, host := range l.hosts {
		if _, known := l.racks[host.text("")]; !known {
			return []string{fmt.Sprintf("%s: no node is ever called %.80q; with count, the names are NAME-1, NAME-2 and so on", host.at(), host.text(""))}
		}
	}
	return nil
}
