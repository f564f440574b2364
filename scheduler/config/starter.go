package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Default returns the configuration of a cluster that was given none: one
// queue, default, which one user can fill with small containers.
func Default() Properties {
	properties := friendlyCluster()
	properties[prefix+"root."+children] = "default"
	properties[prefix+"root.default."+capacity] = "100"
	properties[prefix+"root.default."+userLimitFactor] = "-1"
	return properties
}

func friendlyCluster() Properties {
	return Properties{
		keyCalculator:        calculatorPackage + dominantCalculator,
		keyMinimumMB:         "128",
		keyMinimumVCores:     "1",
		prefix + masterShare: "0.5",
		keyHighestPriority:   "100",
	}
}

// Starter returns a first configuration for a list such as "a=50,b=30,c=20".
// Each number is a percentage of the parent, as in "eng=60,eng.ml=50,eng.etl=50,ops=40".
// Every leaf orders its apps fairly, and one user may borrow all that is idle, which preemption takes back.
func Starter(spec string) (Properties, error) {
	if strings.TrimSpace(spec) == "" {
		spec = "default=100"
	}
	properties := friendlyCluster()
	// Without this a leaf's app limit follows its capacity, and a small one's comes to 0.
	properties[keyFlatAppLimit] = "10000"

	// Kills are exact, so there is no reason to take back only part of what is due.
	maps.Copy(properties, Properties{keyMonitors: "true", keyIntraQueue: "true", keyIntraQueueOrder: "priority_first", keyPerRound: "1", keyDamping: "1"})

	var queues []*Queue
	childNames := map[string][]string{}
	for item := range strings.SplitSeq(spec, ",") {
		name, share, _ := strings.Cut(item, "=")
		name, share = strings.TrimPrefix(strings.TrimSpace(name), "root."), strings.TrimSuffix(strings.TrimSpace(share), "%")
		parts := strings.Split(name, ".")
		if _, isNumber := parseFloat(share); !isNumber || slices.ContainsFunc(parts, func(part string) bool { return !validQueueName(part) }) {
			return nil, fmt.Errorf("%w: %s is not a queue with its percentage; write the list like a=50,b=30,c=20", ErrInvalid, shown(item))
		}
		q := &Queue{Path: "root." + name, Name: parts[len(parts)-1]}
		parent := strings.TrimSuffix(q.Path, "."+q.Name)
		if _, listed := properties[prefix+parent+"."+capacity]; !listed && parent != rootPath {
			return nil, fmt.Errorf("%w: %s comes before its parent; write the list like eng=100,eng.ml=50,eng.etl=50", ErrInvalid, shown(name))
		}
		if _, listed := properties[q.key(capacity)]; listed {
			return nil, fmt.Errorf("%w: %s is listed twice; remove one", ErrInvalid, shown(name))
		}
		queues, childNames[parent] = append(queues, q), append(childNames[parent], q.Name)
		properties[q.key(capacity)], properties[q.key(maximumCapacity)] = share, "100"
	}

	for _, q := range append(queues, &Queue{Path: rootPath}) {
		if names := childNames[q.Path]; len(names) > 0 {
			properties[q.key(children)] = strings.Join(names, ",")
		} else {
			properties[q.key(userLimitFactor)], properties[q.key(ordering)] = "-1", "fair"
		}
	}
	if _, _, err := Parse(properties); err != nil {
		return nil, err
	}
	return properties, nil
}
