// Package sim runs scenarios and recorded workloads on the real scheduler, with a virtual clock.
//
// It plays everything around the scheduler: nodes, masters, schedule threads
// and the passing of time. It makes no scheduling decision of its own. Like the
// scheduler it is pure, so one scenario and one seed always give one outcome.
//
// Start with run.go, and then clock.go for the model of time. docs/simulator.md describes the format.
package sim

import (
	"fmt"
	"time"

	"capstan/scheduler/config"
	"capstan/scheduler/resource"
)

// Scenario is a cluster and what happens to it. Running it does not change it.
type Scenario struct {
	// Seed is the one that the file suggests, or 0. Run takes its seed from its options.
	Seed uint64

	properties config.Properties
	// declared says, for each label under `labels`, whether it is exclusive.
	declared map[string]bool
	// labels lists, sorted, those that are declared or that a node ever has.
	labels []string
	// racks knows every node, even before it joins, as a topology script does.
	racks    map[string]string
	nodes    []Node
	steps    []step
	warnings []string
}

// Node is a machine of the simulated cluster.
type Node struct {
	// Origin is its file and line, for messages.
	Origin      string
	Name        string
	Size        resource.Amounts
	Rack, Label string
}

// place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

type step struct {
	at   place
	play action
}

// An action plays one step. Its error ends the run; what the scheduler refuses goes to world.refuse instead.
type action func(*world) error

// forever is the duration of a container that ends only with its app.
const forever time.Duration = -1

// ask is one item of `asks`.
type ask struct {
	count        uint32
	size         resource.Amounts
	priority     int32
	label        string
	hosts, racks []string
	strict       bool
	duration     time.Duration
}
