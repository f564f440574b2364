package config

import (
	"slices"
	"strings"
)

// A knownKey says what to tell the user who sets a key that the parser did not read.
type knownKey struct {
	// pattern may hold one *, which stands for any text.
	pattern string
	// notice is the warning, or empty where there is nothing to say.
	notice string
	// neutral lists the values with which Hadoop behaves as it does without the feature.
	neutral []string
}

func known(pattern, notice string, neutral ...string) knownKey {
	return knownKey{pattern, notice, neutral}
}

func quiet(patterns ...string) (keys []knownKey) {
	for _, pattern := range patterns {
		keys = append(keys, knownKey{pattern: pattern})
	}
	return keys
}

const (
	noEffect = " no effect in this version"

	noPlacement   = "placement rules have" + noEffect + ", so an app goes to the queue that it names"
	noACLs        = "ACLs have" + noEffect + ", so every user may submit to every queue"
	noWeights     = "user weights have" + noEffect
	noPreemption  = "preemption settings have" + noEffect + ", and nothing is preempted"
	noPriorities  = "app and queue priorities have" + noEffect
	noLifetimes   = "app lifetimes have" + noEffect
	noParallel    = "limits on parallel apps have" + noEffect
	noLocality    = "locality delays have" + noEffect
	noSorting     = "node sorting has" + noEffect
	noAutoQueues  = "auto-created queues have" + noEffect + ", and a queue without listed children is a leaf"
	noBooking     = "advance booking (reservable queues) has" + noEffect
	noMixedModes  = "turning legacy queue mode off has" + noEffect + ", so siblings must add up to 100%"
	noPartitioned = "ordering apps by partition has" + noEffect
	noUnits       = "units of resources have" + noEffect + ", so amounts are plain counts"
	noPlugins     = "other schedulers, stores and constraint handlers have" + noEffect
	leavesOnly    = "no effect on a parent queue, as in Hadoop; set it on the leaves"
	obsolete      = "obsolete, and has no effect in Hadoop 3 either"
)

// queueKeys holds what may follow a queue's path.
var queueKeys = append(quiet(
	children, capacity, maximumCapacity, allowZeroSum, state, accessibleLabels, defaultLabel, ordering,
	maximumAllocation, maximumMB, maximumVCores, accessibleLabels+".*."+capacity, accessibleLabels+".*."+maximumCapacity),

	known(minimumUserLimit, leavesOnly, "100"),
	known(userLimitFactor, leavesOnly, "1"),
	known(masterShare, leavesOnly),
	known(accessibleLabels+".*."+masterShare, leavesOnly),
	known(maximumApps, leavesOnly, "-1"),
	known(sizeBasedWeight, leavesOnly, "false"),

	known("acl_submit_applications", noACLs, "*"),
	known("acl_administer_queue", noACLs, "*"),
	known("acl_application_max_priority", noPriorities, "*", ""),
	known("default-application-priority", noPriorities, "0"),
	known("priority", noPriorities, "0"),
	known("user-settings.*.weight", noWeights, "1"),
	known("disable_preemption", noPreemption, "false"),
	known("intra-queue-preemption.disable_preemption", noPreemption, "false"),
	known("maximum-application-lifetime", noLifetimes, "-1", "0"),
	known("default-application-lifetime", noLifetimes, "-1", "0"),
	known("max-parallel-apps", noParallel, "2147483647"),
	known("multi-node-sorting.policy", noSorting, ""),
	known("ordering-policy.exclusive-enforced-partitions", noPartitioned, ""),
	known("auto-create-child-queue.enabled", noAutoQueues, "false"),
	known("auto-queue-creation-v2.enabled", noAutoQueues, "false"),
	known("auto-create-child-queue.*", noAutoQueues),
	known("auto-queue-creation-v2.*", noAutoQueues),
	known("leaf-queue-template.*", noAutoQueues),
	known("reservable", noBooking, "false"),
	known("reservation-*", noBooking),
	known("show-reservations-as-queues", noBooking, "false"),
	known("average-capacity", noBooking),
	known("instantaneous-max-capacity", noBooking),
	known("acl_*_reservations", noBooking, "*"),
	known("acl_submit_jobs", obsolete, "*"),
	known("acl_administer_jobs", obsolete, "*"),
)

// clusterKeys holds the keys that belong to no queue.
var clusterKeys = append(quiet(
	keyCalculator, keyFlatAppLimit, keyContinueLooking, keyAsync, keyThreads, keyBacklog, keyMultiNode,
	keyMultipleAssignments, keyHeartbeatContainers, keyHeartbeatOffSwitch,
	prefix+maximumApps, prefix+minimumUserLimit, prefix+userLimitFactor, prefix+masterShare,
	keyMinimumMB, keyMinimumVCores, keyMaximumMB, keyMaximumVCores, keyCompletedApps, keyHeartbeat, keySkipMultiplier,
	keyNodeExpiry, keyMasterExpiry, keyContainerExpiry, keyDeadNodeExpiry, keyNonExclusive,
	keyResourceTypes+".*.minimum-allocation", keyResourceTypes+".*.maximum-allocation",

	// These tune machinery that Capstan does not need.
	keyResourceTypes, prefix+"schedule-asynchronously.scheduling-interval-ms", prefix+"application.fail-fast",
	prefix+"user-metrics.enable", prefix+"queue.auto.refresh.monitoring-interval", "yarn.node-labels.enabled",
	"yarn.webservice.mutation-api.version", prefix+"yarn.webservice.mutation-api.version"),

	known(keyLegacyMode, noMixedModes, "true"),
	known(prefix+"queue-mappings", noPlacement, ""),
	known(prefix+"queue-mappings-override.enable", noPlacement, "false"),
	known(prefix+"mapping-rule-format", noPlacement, "legacy"),
	known(prefix+"mapping-rule-json", noPlacement, ""),
	known(prefix+"mapping-rule-json-file", noPlacement, ""),
	known("yarn.scheduler.queue-placement-rules*", noPlacement, "", "user-group"),
	known("yarn.acl.enable", noACLs, "false"),
	known(prefix+"workflow-priority-mappings", noPriorities, ""),
	known(prefix+"workflow-priority-mappings-override.enable", noPriorities, "false"),
	known("yarn.cluster.max-application-priority", noPriorities, "0"),
	known(prefix+"max-parallel-apps", noParallel, "2147483647"),
	known(prefix+"user.max-parallel-apps", noParallel, "2147483647"),
	known(prefix+"user.*.max-parallel-apps", noParallel, "2147483647"),
	known(prefix+"node-locality-delay", noLocality, "40", "0", "-1"),
	known(prefix+"rack-locality-additional-delay", noLocality, "-1"),
	known(prefix+"rack-locality-full-reset", noLocality, "true"),
	known(prefix+"multi-node-sorting.policy*", noSorting, ""),
	known(prefix+"skip-allocate-on-nodes-with-reserved-containers", noSorting, "false"),
	known(prefix+"auto-queue-creation-v2.*", noAutoQueues),
	known("yarn.resourcemanager.monitor.capacity.queue-management.*", noAutoQueues),
	known("yarn.resourcemanager.scheduler.monitor.enable", noPreemption, "false"),
	known("yarn.resourcemanager.scheduler.monitor.policies", noPreemption, ""),
	known("yarn.resourcemanager.monitor.capacity.preemption.*", noPreemption, "false"),
	known(prefix+"lazy-preemption-enabled", noPreemption, "false"),
	known(prefix+"ordering-policy.priority-utilization.*", noPreemption, "false"),
	known("yarn.resourcemanager.reservation-system.enable", noBooking, "false"),
	known(keyResourceTypes+".*.units", noUnits, ""),
	known("yarn.resourcemanager.scheduler.class", noPlugins,
		"org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler"),
	known("yarn.scheduler.configuration.store.class", noPlugins, "file"),
	known("yarn.resourcemanager.placement-constraints.handler", noPlugins, "disabled"),
)

func lookUp(table []knownKey, name string) (knownKey, bool) {
	for _, k := range table {
		before, after, wild := strings.Cut(k.pattern, "*")
		if rest, ok := strings.CutPrefix(name, before); ok && (rest == "" && !wild || wild && strings.HasSuffix(rest, after)) {
			return k, true
		}
	}
	return knownKey{}, false
}

func (k knownKey) changesNothing(value string) bool {
	value = strings.TrimSpace(value)
	return k.notice == "" || slices.ContainsFunc(k.neutral, func(neutral string) bool {
		return strings.EqualFold(neutral, strings.TrimSuffix(value, ".0"))
	})
}

// schedulerPrefixes take in misspelt keys too, so that they get their warning.
var schedulerPrefixes = []string{prefix, "yarn.scheduler.min", "yarn.scheduler.max", keyResourceTypes, "capstan."}

// concernsScheduler tells the scheduler's keys from the rest of yarn-site.xml.
func concernsScheduler(key string) bool {
	_, found := lookUp(clusterKeys, key)
	return found || slices.ContainsFunc(schedulerPrefixes, func(start string) bool { return strings.HasPrefix(key, start) })
}
