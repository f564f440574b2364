package main

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/apache/yunikorn-core/pkg/common/configs"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
	"go.yaml.in/yaml/v3"

	"capstan/test/bench/plan"
)

// serviceSettings turn off all that is not scheduling.
var serviceSettings = map[string]string{
	"log.level": "WARN", configs.CMEventTrackingEnabled: "false", configs.HealthCheckInterval: "0s",
}

func partitionOf(label string) string { return cmp.Or(label, "default") }

// amounts leaves out zeros, since each entry of a resource's map costs YuniKorn time.
func amounts(size plan.Size) map[string]int64 {
	all := map[string]int64{"memory": size.MemoryMB, "cores": size.VCores}
	if size.GPUs > 0 {
		all["gpus"] = size.GPUs
	}
	return all
}

func resourceOf(size plan.Size) *si.Resource {
	resource := &si.Resource{Resources: map[string]*si.Quantity{}}
	for name, amount := range amounts(size) {
		resource.Resources[name] = &si.Quantity{Value: amount}
	}
	return resource
}

// queueConfig gives each label a partition with all of the plan's queues.
func queueConfig(p *plan.Plan) (string, error) {
	totals := map[string]map[string]int64{}
	for _, node := range p.Nodes {
		if totals[node.Label] == nil {
			totals[node.Label] = map[string]int64{}
		}
		for name, amount := range amounts(node.Size) {
			totals[node.Label][name] += amount
		}
	}
	var config configs.SchedulerConfig
	for label, total := range totals {
		root := configs.QueueConfig{
			Name: "root", Parent: true, SubmitACL: "*", Queues: childrenOf(p, "root", total),
			Properties: map[string]string{configs.ApplicationSortPriority: configs.ApplicationSortPriorityDisabled},
		}
		config.Partitions = append(config.Partitions, configs.PartitionConfig{
			Name: partitionOf(label), Queues: []configs.QueueConfig{root}, Preemption: configs.PartitionPreemptionConfig{Enabled: new(false)},
		})
	}
	text, err := yaml.Marshal(config)
	return string(text), err
}

func childrenOf(p *plan.Plan, parent string, whole map[string]int64) (children []configs.QueueConfig) {
	for _, q := range p.Queues {
		name, below := strings.CutPrefix(q.Path, parent+".")
		if !below || strings.Contains(name, ".") {
			continue
		}
		child, share := configs.QueueConfig{Name: name, Parent: !q.Leaf, Resources: configs.Resources{Guaranteed: map[string]string{}}}, map[string]int64{}
		for resource, amount := range whole {
			share[resource] = int64(float64(amount) * q.Percent / 100)
			child.Resources.Guaranteed[resource] = strconv.FormatInt(share[resource], 10)
		}
		if q.Leaf {
			child.Properties = map[string]string{configs.ApplicationSortPolicy: "fair"}
		} else {
			child.Queues = childrenOf(p, q.Path, share)
		}
		children = append(children, child)
	}
	return children
}
