package plan

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"capstan/scheduler/resource"
	"capstan/scheduler/sim/trace"
)

var (
	usualNode = Node{Size: Size{MemoryMB: 256 << 10, VCores: 64}}
	usualTask = Size{MemoryMB: 1 << 10, VCores: 1}
)

// usualWindow holds 10,000 of the usual tasks, which leaves the nodes far from full.
const usualWindow = 10_000 << 10

// Small has 500 nodes, 2 queues and 20 apps.
func Small() *Plan { return Even("small", 500, 20, 20, []float64{70, 30}) }

// Wide has 5,000 nodes, 100 queues and 1,000 apps.
func Wide() *Plan { return Even("wide", 5000, 1000, 100, slices.Repeat([]float64{0.5, 1, 1, 1.5}, 25)) }

// Deep has 5,000 nodes, 2,000 queues four deep, 10,000 apps and 1,000 users.
func Deep() *Plan {
	tenths := slices.Repeat([]float64{10}, 10)
	return Even("deep", 5000, 10_000, 1000, []float64{10, 15, 20, 25, 30}, []float64{25, 25, 25, 25}, tenths, tenths)
}

// Even has equal nodes and tasks. Each level gives the percentages of every parent's children there.
func Even(name string, nodes, apps, users int, levels ...[]float64) *Plan {
	p := &Plan{Name: name, Nodes: slices.Repeat([]Node{usualNode}, nodes), WindowMB: map[string]int64{"": usualWindow}, EqualDemand: true}
	leaves := p.addQueues("root", levels)
	for i := range apps {
		// Neighbours in the list share a user, and so each leaf has several.
		p.Apps = append(p.Apps, App{Size: usualTask, Queue: leaves[i%len(leaves)], User: fmt.Sprint("user", i*users/apps)})
	}
	return p.finish()
}

// Full has 2,000 nodes under three labels, which are kept 95% full by 200 apps of mixed sizes in 20 queues. One label has GPUs.
func Full() *Plan {
	p := &Plan{Name: "full", WindowMB: map[string]int64{}, EqualDemand: true}
	leaves, random := p.addQueues("root", [][]float64{{10, 20, 30, 40}, {20, 20, 20, 20, 20}}), rand.New(rand.NewPCG(1, 2))
	labels := []string{"", "", "", "", "", "", "", "gpu", "gpu", "ssd"}
	for i := range 2000 {
		node := Node{Size: Size{MemoryMB: 512 << 10, VCores: 128}, Label: labels[i%len(labels)]}
		if node.Label == "gpu" {
			node.GPUs = 16
		}
		p.Nodes, p.WindowMB[node.Label] = append(p.Nodes, node), p.WindowMB[node.Label]+node.MemoryMB*95/100
	}
	for i := range 200 {
		gb := int64(4) << random.IntN(4)
		app := App{Size: Size{MemoryMB: gb << 10, VCores: gb / 4}, Label: labels[i/len(leaves)], Queue: leaves[i%len(leaves)], User: fmt.Sprint("user", i%50)}
		if app.Label == "gpu" {
			// Memory and GPUs then run out together, but for the tasks that need none.
			app.GPUs = gb / 32
		}
		p.Apps = append(p.Apps, app)
	}
	return p.finish()
}

// Alibaba has the nodes of that trace, a tenth full, and an app for the shape of every eighth task, in the queue of its class.
func Alibaba(folder string) (*Plan, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	recorded, err := trace.ReadAlibaba(os.DirFS("/"), strings.TrimPrefix(folder, "/"))
	if err != nil {
		return nil, err
	}
	sizeOf := func(amounts resource.Amounts) Size {
		// Every scheduler would round these in its own way.
		return Size{MemoryMB: max((amounts[resource.MemoryName]+1023)&^1023, 1024), VCores: max(amounts[resource.VCoresName], 1), GPUs: amounts[resource.GPUName]}
	}
	p, classes := &Plan{Name: "alibaba", WindowMB: map[string]int64{}}, recorded.Classes()
	leaves := p.addQueues("root", [][]float64{slices.Repeat([]float64{100 / float64(len(classes))}, len(classes))})
	for _, node := range recorded.Nodes {
		p.Nodes = append(p.Nodes, Node{Size: sizeOf(node.Size)})
		p.WindowMB[""] += node.Size[resource.MemoryName] / 10
	}
	for i := 0; i < len(recorded.Jobs); i += 8 {
		job := recorded.Jobs[i]
		p.Apps = append(p.Apps, App{Size: sizeOf(job.Size), Queue: leaves[slices.Index(classes, job.Class)], User: fmt.Sprint("user", i%100)})
	}
	return p.finish(), nil
}

// addQueues gives every queue a last name of its own, and returns the leaves.
func (p *Plan) addQueues(parent string, levels [][]float64) (leaves []string) {
	if len(levels) == 0 {
		return []string{parent}
	}
	for _, percent := range levels[0] {
		path := fmt.Sprint(parent, ".q", len(p.Queues))
		p.Queues = append(p.Queues, Queue{Path: path, Percent: percent, Leaf: len(levels) == 1})
		leaves = append(leaves, p.addQueues(path, levels[1:])...)
	}
	return leaves
}

// finish writes the queues as Hadoop's properties.
func (p *Plan) finish() *Plan {
	const prefix = "yarn.scheduler.capacity."
	p.Properties = map[string]string{
		prefix + "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", prefix + "maximum-am-resource-percent": "1",
		prefix + "maximum-applications": "1000000", prefix + "global-queue-max-application": "1000000",
		"yarn.scheduler.maximum-allocation-mb": "2097152", "yarn.scheduler.maximum-allocation-vcores": "1024",
	}
	if slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.GPUs > 0 }) {
		p.Properties["yarn.resource-types"] = resource.GPUName
	}
	for _, q := range append([]Queue{{Path: "root", Percent: 100}}, p.Queues...) {
		percent := strconv.FormatFloat(q.Percent, 'f', -1, 32)
		for label := range p.WindowMB {
			if label != "" {
				p.Properties[prefix+q.Path+".accessible-node-labels."+label+".capacity"] = percent
			}
		}
		if dot := strings.LastIndex(q.Path, "."); dot > 0 {
			siblings := prefix + q.Path[:dot] + ".queues"
			p.Properties[siblings] = strings.TrimPrefix(p.Properties[siblings]+","+q.Path[dot+1:], ",")
			p.Properties[prefix+q.Path+".capacity"] = percent
		}
		if q.Leaf {
			p.Properties[prefix+q.Path+".user-limit-factor"], p.Properties[prefix+q.Path+".ordering-policy"] = "-1", "fair"
		}
	}
	return p
}
