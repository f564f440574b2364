package main

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"capstan/cmd/capstan/output"
	"capstan/rpc/hadoop/site"
	"capstan/scheduler"
	"capstan/scheduler/resource"
	"capstan/scheduler/sim"
	"capstan/scheduler/sim/trace"
)

// simRows is the most apps or nodes that the tables list. JSON has them all.
const simRows = 40

// traceFlags supply what a trace lacks.
type traceFlags struct {
	trace.Setup
	config           string
	nodes            int
	memoryMB, vcores int64
}

type simReport struct {
	sim.Result
	Model        []string       `json:"model"`
	Mismatches   []sim.Mismatch `json:"mismatches"`
	RefusedSteps []int          `json:"refused_steps"`
	Warnings     []string       `json:"warnings"`
}

func simCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sim FILE", Short: "Run a scenario or a trace on the real scheduler, with a virtual clock",
		Long: `Run a scenario without a cluster, and report each queue's waits and utilisation.
Exits 1 if one of its expectations does not hold. FILE may also be the folder or
file of a trace: SWIM's (.tsv), or Alibaba's of a GPU cluster (.csv).`,
		Example: "capstan sim scenario.yaml --seed 7 -o json\ncapstan sim traces/swim --nodes 100 --config capacity-scheduler.xml\ncapstan sim traces/alibaba --together",
		Args:    takes("FILE"),
	}
	var (
		options sim.Options
		lacking traceFlags
		flags   = cmd.Flags()
		format  = addFormatFlag(cmd)
	)
	flags.Var(countFlag(&options.Seed, "0", 0, math.MaxInt64), "seed", "decides the order in which nodes are visited, in place of the scenario's own seed")
	flags.BoolVar(&options.Heartbeat, "heartbeat", false, "schedule on node heartbeats, without threads, whatever the configuration says")
	flags.StringVar(&lacking.config, "config", "", "for a trace: the `path` of a configuration (default an equal queue for each class of job)")
	flags.StringToStringVar(&lacking.Queues, "queue", nil, "for a trace: the queue of a class of job, as `CLASS=QUEUE,...`")
	flags.BoolVar(&lacking.Together, "together", false, "for a trace: submit every job at the start")
	flags.Var(countFlag(&lacking.nodes, "40", 1, scheduler.MaxNodes), "nodes", "for SWIM: how many nodes")
	flags.Var(memoryFlag(&lacking.memoryMB, "16G"), "node-memory", "for SWIM: each node's memory")
	flags.Var(countFlag(&lacking.vcores, "8", 1, resource.MaxAmount), "node-vcores", "for SWIM: each node's cores")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		scenario, model, err := lacking.load(args[0], flags)
		if err != nil {
			return err
		}
		if !flags.Changed("seed") {
			options.Seed = scenario.Seed
		}
		outcome, err := scenario.Run(options)
		if err != nil {
			return err
		}
		warn(slices.Concat(outcome.Warnings, outcome.Refusals)...)
		report := simReport{outcome.Final(), output.List(model), output.List(outcome.Mismatches), outcome.RefusedSteps, output.List(outcome.Warnings)}
		if err := format.Print(os.Stdout, report, report.fill); err != nil || len(report.Mismatches) == 0 {
			return err
		}
		for _, mismatch := range report.Mismatches {
			output.Note(os.Stderr, "%s", mismatch)
		}
		return fmt.Errorf("%d of the scenario's expectations did not hold", len(report.Mismatches))
	}
	return cmd
}

// load reads a scenario, or a trace with the statement of its model.
func (f *traceFlags) load(path string, flags *pflag.FlagSet) (*sim.Scenario, []string, error) {
	if path == "" {
		return nil, nil, usagef("the scenario's path is empty")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	root, name := site.ThisHost, filepath.Join(".", path)
	format := trace.Detect(root, name)
	for _, flag := range []string{"config", "queue", "together", "nodes", "node-memory", "node-vcores"} {
		if flags.Changed(flag) && format == trace.None {
			return nil, nil, usagef("--%s is for a trace, and %s is not one", flag, path)
		} else if flags.Changed(flag) && format == trace.Alibaba && strings.HasPrefix(flag, "node") {
			return nil, nil, usagef("--%s is for SWIM; Alibaba's trace has its own nodes", flag)
		}
	}
	var recorded *trace.Trace
	switch format {
	case trace.SWIM:
		recorded, err = trace.ReadSWIM(root, name, f.nodes, resource.Amounts{resource.MemoryName: f.memoryMB, resource.VCoresName: f.vcores})
	case trace.Alibaba:
		recorded, err = trace.ReadAlibaba(root, name)
	default:
		if info, err := fs.Stat(root, name); err == nil && info.IsDir() {
			return nil, nil, fmt.Errorf("%s is a folder without a trace's .tsv or .csv files; name a scenario file", path)
		}
		scenario, err := sim.Load(site.ThisHost, name)
		return scenario, nil, err
	}
	if err == nil && flags.Changed("config") {
		var file configFile
		file, err = loadConfig(f.config)
		f.Properties = file.properties
		warn(file.warnings...)
	}
	if err != nil {
		return nil, nil, err
	}
	return recorded.Scenario(path, f.Setup)
}

func (r simReport) fill(t *output.Table) {
	for _, sentence := range r.Model {
		t.Line("%s", sentence)
	}
	if len(r.Model) > 0 {
		t.Line("")
	}
	t.Line("After %v:", simTime(r.ElapsedMS))
	t.Line("")
	r.fillApps(t)
	t.Line("")
	t.Row("QUEUE", "GUARANTEED", "MAXIMUM", "USED", "WAITING", "GRANTED", "MEAN WAIT", "P50", "P95", "MAX")
	for _, q := range r.Queues {
		t.Row(q.Path, resource.FormatMemory(q.GuaranteedMB), resource.FormatMemory(q.MaximumMB), resource.FormatMemory(q.UsedMB), q.PendingContainers,
			q.Waits.Count, simTime(q.Waits.MeanMS), simTime(q.Waits.P50MS), simTime(q.Waits.P95MS), simTime(q.Waits.MaxMS))
	}
	t.Line("")
	r.fillUtilisation(t)
	if len(r.Model) == 0 && len(r.Nodes) <= simRows {
		t.Line("")
		t.Row("NODE", "CONTAINERS", "USED")
		for _, n := range r.Nodes {
			t.Row(n.Name, n.Containers, resource.FormatMemory(n.UsedMB))
		}
	}
}

// fillApps lists a few apps in full. Of many, it counts the states and lists the first that did not finish.
func (r simReport) fillApps(t *output.Table) {
	apps := r.Apps
	if len(apps) > simRows {
		states, preempted := map[string]int{}, 0
		for _, a := range apps {
			states[a.State]++
			preempted += a.Preempted
		}
		t.Row("APPS", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED", "PREEMPTED CONTAINERS")
		t.Row(len(apps), states["ACCEPTED"], states["RUNNING"], states["FINISHED"], states["FAILED"], states["KILLED"], preempted)
		if apps = slices.DeleteFunc(slices.Clone(apps), func(a sim.AppResult) bool { return a.State == "FINISHED" }); len(apps) == 0 {
			return
		}
		t.Line("")
	}
	t.Row("APP", "QUEUE", "STATE", "CONTAINERS", "USED", "PREEMPTED", "WHY")
	for _, a := range apps[:min(len(apps), simRows)] {
		why := a.Diagnostics
		if a.Reason != string(scheduler.NotWaiting) {
			why = a.Reason + ", " + a.Message
		}
		t.Row(a.Name, a.Queue, a.State, a.Containers, resource.FormatMemory(a.UsedMB), a.Preempted, why)
	}
	if len(apps) > simRows {
		t.Line("and %d more that have not finished; -o json lists all", len(apps)-simRows)
	}
}

// fillUtilisation has columns for memory, and for each other resource that was used.
func (r simReport) fillUtilisation(t *output.Table) {
	var others []string
	for name, share := range r.Queues[0].Utilisation.Resources {
		if share.OfCluster > 0 && name != resource.MemoryName {
			others = append(others, name)
		}
	}
	slices.Sort(others)
	t.Line("Average utilisation, of the cluster / of the queue's guarantee:")
	t.Row(append([]any{"QUEUE", "MEMORY"}, output.Map(others, func(name string) any { return strings.ToUpper(name) })...)...)
	for _, q := range r.Queues {
		row := []any{q.Path}
		for _, name := range append([]string{resource.MemoryName}, others...) {
			share := q.Utilisation.Resources[name]
			row = append(row, fmt.Sprintf("%.1f%% / %.1f%%", 100*share.OfCluster, 100*share.OfGuarantee))
		}
		t.Row(row...)
	}
}

// simTime leaves out the milliseconds of all but short times.
func simTime(ms int64) time.Duration {
	span := time.Duration(ms) * time.Millisecond
	if span >= time.Minute {
		return span.Round(time.Second)
	}
	return span
}
