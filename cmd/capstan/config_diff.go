package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"capstan/cmd/capstan/output"
	"capstan/proto/apipb"
	"capstan/rpc"
)

type diffReport struct {
	// Version is the live one, which the file is compared with.
	Version    uint64           `json:"version"`
	Changed    bool             `json:"changed"`
	Properties []propertyChange `json:"properties"`
	Queues     []queueChange    `json:"queues"`
	Apps       []appChange      `json:"apps"`
	Incomplete bool             `json:"incomplete"`
	Warnings   []string         `json:"warnings"`
}

// In a propertyChange and a queueChange, Before is null for what is added, and After for what is removed.
type propertyChange struct {
	Key    string  `json:"key"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

type queueChange struct {
	Path   string      `json:"path"`
	Label  string      `json:"label"`
	Before *queueTerms `json:"before"`
	After  *queueTerms `json:"after"`
}

type queueTerms struct {
	queueReport
	// guaranteed and maximum are for the table, with every resource.
	guaranteed, maximum string
}

type appChange struct {
	ID               string `json:"id"`
	Name             string `json:"name"`
	User             string `json:"user"`
	Queue            string `json:"queue"`
	Starts           bool   `json:"starts"`
	ContainersBefore uint32 `json:"containers_before"`
	ContainersAfter  uint32 `json:"containers_after"`
	Preempted        uint32 `json:"preempted"`
}

func configDiff(ctx context.Context, c call) error {
	file, err := loadConfig(c.args[0])
	if err != nil {
		return err
	}
	diff, err := c.DiffConfig(ctx, &apipb.DiffConfigRequest{Properties: file.properties})
	if err != nil {
		return err
	}
	live, err := c.GetConfig(ctx, &apipb.GetConfigRequest{Version: diff.GetVersion()})
	if err != nil {
		return err
	}
	report := diffReport{
		Version: diff.GetVersion(), Incomplete: diff.GetIncomplete(), Warnings: file.warningsWith(diff.GetWarnings()),
		Properties: propertyChanges(live.GetProperties(), file.properties.Over(live.GetProperties())),
		Queues:     output.Map(diff.GetQueues(), reportQueueChange), Apps: output.Map(diff.GetApps(), reportAppChange),
	}
	report.Changed = len(report.Properties)+len(report.Queues)+len(report.Apps) > 0
	return c.print(report, report.fill)
}

func propertyChanges(before, after map[string]string) []propertyChange {
	lookUp := func(properties map[string]string, key string) *string {
		if value, set := properties[key]; set {
			return &value
		}
		return nil
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	changes := output.Map(slices.Compact(keys), func(key string) propertyChange {
		return propertyChange{Key: key, Before: lookUp(before, key), After: lookUp(after, key)}
	})
	return slices.DeleteFunc(changes, func(c propertyChange) bool { return c.Before != nil && c.After != nil && *c.Before == *c.After })
}

func reportQueueChange(change *apipb.QueueChange) queueChange {
	terms := func(q *apipb.Queue) *queueTerms {
		if q == nil {
			return nil
		}
		return &queueTerms{reportQueue(q), rpc.AmountsOf(q.GetGuaranteed()).String(), rpc.AmountsOf(q.GetMaximum()).String()}
	}
	return queueChange{Path: change.GetPath(), Label: change.GetLabel(), Before: terms(change.GetBefore()), After: terms(change.GetAfter())}
}

func reportAppChange(change *apipb.AppChange) appChange {
	return appChange{
		ID: change.GetAppId(), Name: change.GetName(), User: change.GetUser(), Queue: change.GetQueue(), Starts: change.GetStarts(),
		ContainersBefore: change.GetContainersBefore(), ContainersAfter: change.GetContainersAfter(), Preempted: change.GetPreempted(),
	}
}

func (d diffReport) fill(t *output.Table) {
	warn(d.Warnings...)
	if !d.Changed {
		t.Line("Nothing would change: it is the same as the live configuration, version %d.", d.Version)
		return
	}
	if d.Incomplete {
		output.Note(os.Stderr, "warning: the trial or its lists were cut short, so more may change than is shown")
	}
	t.Line("Compared with the live configuration, version %d:", d.Version)
	section(t, d.Properties, "No property would change.", "PROPERTY", "VALUE")
	section(t, d.Queues, "No queue's guarantee, maximum or state would change.", "QUEUE", "LABEL", "STATE", "GUARANTEED", "MAXIMUM")
	section(t, d.Apps, "No app would start, or gain or lose a container.", "APP", "NAME", "USER", "QUEUE", "STARTS", "CONTAINERS", "PREEMPTED")
}

func section[T interface{ cells() []any }](t *output.Table, changes []T, ifNone string, headings ...any) {
	t.Line("")
	if len(changes) == 0 {
		t.Line("%s", ifNone)
		return
	}
	t.Row(headings...)
	for _, change := range changes {
		t.Row(change.cells()...)
	}
}

func (c propertyChange) cells() []any {
	return []any{c.Key, transition(c.Before, c.After, "(unset)", func(value *string) string { return quoteWord(*value) })}
}

func (c queueChange) cells() []any {
	return []any{
		c.Path, c.Label,
		transition(c.Before, c.After, "(absent)", func(q *queueTerms) string { return q.State }),
		transition(c.Before, c.After, "nothing", func(q *queueTerms) string { return q.guaranteed }),
		transition(c.Before, c.After, "nothing", func(q *queueTerms) string { return q.maximum }),
	}
}

func (c appChange) cells() []any {
	return []any{c.ID, output.Clip(c.Name, nameWidth), c.User, c.Queue, c.Starts, fmt.Sprint(c.ContainersBefore, arrow, c.ContainersAfter), c.Preempted}
}

const arrow = " -> "

// transition shows one aspect of a change, and only once if that stays the same.
func transition[T any](before, after *T, absent string, show func(*T) string) string {
	sides := output.Map([]*T{before, after}, func(side *T) string {
		if side == nil {
			return absent
		}
		return show(side)
	})
	return strings.Join(slices.Compact(sides), arrow)
}
