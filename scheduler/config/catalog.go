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
	noBooking     = "advance booking (reservable queues) is not supported, so the queue is an ordinary one"
	noWorkflows   = "workflow priorities are not supported; set default-application-priority on the queue"
	noTags        = "placement by the user in an app's tag is not supported, so the rules see the user who submits"
	noPartitioned = "enforcing and ordering apps by partition is not supported"
	noUnits       = "units of resources are not supported, so amounts are plain counts"
	noPlugins     = "other schedulers and stores are not supported"
	noConstraints = "placement constraints are not supported"
	noOpportunism = "opportunistic containers are not supported"
	noResizing    = "resizing containers is not supported"
	noMoves       = "no effect: preemption frees room on whichever node suits the ask, and moves no reservation"
	obsolete      = "obsolete, and has no effect in Hadoop 3 either"

	// These are for keys that work, but not where they stand.
	leavesOnly   = "no effect on a parent queue, as in Hadoop; set it on the leaves"
	creatorsOnly = "no effect, because no queue is auto-created there; set " + flexibleEnabled + " or " + rationEnabled + ", whichever matches"
	dynamicOnly  = "no effect on a static queue, as in Hadoop; put it after " + anyTemplate + " to reach the queues created below"
)

// queueKeys holds what may follow a queue's path.
var queueKeys = append(quiet(
	children, capacity, maximumCapacity, allowZeroSum, state, accessibleLabels, defaultLabel, ordering, priority,
	maximumAllocation, maximumMB, maximumVCores, inPartition("*", capacity), inPartition("*", maximumCapacity),
	submitACL, administerACL, userSettings+"*"+weightSuffix, parallelApps, maximumLifetime, defaultLifetime,
	noPreemption, noIntraQueuePreemption, rationEnabled, flexibleEnabled),

	known(minimumUserLimit, leavesOnly, "100"),
	known(userLimitFactor, leavesOnly, "1"),
	known(masterShare, leavesOnly),
	known(inPartition("*", masterShare), leavesOnly),
	known(maximumApps, leavesOnly, "-1"),
	known(sizeBasedWeight, leavesOnly, "false"),
	known(priorityACL, leavesOnly, "*", ""),
	known(defaultPriority, leavesOnly, "0"),
	known(nodeSorting, leavesOnly, ""),

	known(rationMaxQueues, creatorsOnly),
	known(rationStrict, creatorsOnly, "false"),
	known(rationPolicy, creatorsOnly),
	known(rationTemplate+"*", creatorsOnly),
	known(flexibleMaxQueues, creatorsOnly),
	known(flexibleMaxDepth, creatorsOnly),
	known(anyTemplate+"*", creatorsOnly),
	known(leafTemplate+"*", creatorsOnly),
	known(parentTemplate+"*", creatorsOnly),
	known(autoRemoval, dynamicOnly, "true"),

	known("ordering-policy.exclusive-enforced-partitions", noPartitioned, ""),
	known("reservable", noBooking, "false"),
	known("reservation-window", noBooking),
	known("reservation-enforcement-window", noBooking),
	known("reservation-agent", noBooking),
	known("reservation-policy", noBooking),
	known("reservation-planner", noBooking),
	known("reservation-move-on-expiry", noBooking),
	known("show-reservations-as-queues", noBooking, "false"),
	known("average-capacity", noBooking),
	known("instantaneous-max-capacity", noBooking),
	known("acl_submit_reservations", noBooking, "*"),
	known("acl_list_reservations", noBooking, "*"),
	known("acl_administer_reservations", noBooking, "*"),
	known("acl_submit_jobs", obsolete, "*"),
	known("acl_administer_jobs", obsolete, "*"),
)

// clusterKeys holds the keys that belong to no queue.
var clusterKeys = append(quiet(
	keyCalculator, keyLegacyMode, keyFlatAppLimit, keyContinueLooking, keyAsync, keyThreads, keyBacklog, keyMultiNode,
	keyMultipleAssignments, keyHeartbeatContainers, keyHeartbeatOffSwitch, keyNodeDelay, keyRackDelay, keyFullReset,
	prefix+maximumApps, prefix+minimumUserLimit, prefix+userLimitFactor, prefix+masterShare,
	prefix+parallelApps, keyUser+parallelApps, keyUser+"*."+parallelApps,
	prefix+nodeSorting, keySortingNames, prefix+nodeSorting+".*.class",
	prefix+flexibleMaxDepth, keyQueueExpiry, keyRationInterval,
	keyMappings, keyMappingsOverride, keyRuleFormat, keyJSONRules, keyJSONRulesFile, keyRuleKinds, keyAppMappings,
	keyMonitors, keyMonitorPolicies, keyLazyPreemption, keyObserveOnly, keyPreemptionInterval, keyPreemptionWait,
	keyPerRound, keyDeadZone, keyDamping, keyBalance, keyBalanceWait,
	keyIntraQueue, keyIntraQueueThreshold, keyIntraQueueLimit, keyIntraQueueOrder,
	keyACLs, keyHighestPriority, keyAttempts, keyAttemptsLimit, keyMastersBorrow,
	keyMinimumMB, keyMinimumVCores, keyMaximumMB, keyMaximumVCores, keyCompletedApps, keyHeartbeat, keySkipMultiplier,
	keyNodeExpiry, keyMasterExpiry, keyContainerExpiry, keyDeadNodeExpiry, keyNonExclusive,
	keyResourceTypes+".*.minimum-allocation", keyResourceTypes+".*.maximum-allocation",
	keyResourceTypes, keyAdminACL, keyLogAggregation, keyLogAggregationWait, keyPortInNodeName, keyMasterBlacklist, keyMasterBlacklistShare,
	keyContainerKeyLife, keyNodeKeyLife, keyMasterKeyLife, keyLabelSource, keyAddedLabels, keyHostLabels,
	keyIncludePath, keyExcludePath, keyDefaultGrace, keyIncluded, keyExcluded, keyGraces,

	// These tune machinery that Capstan does not need.
	prefix+"schedule-asynchronously.scheduling-interval-ms", prefix+"application.fail-fast",
	prefix+"user-metrics.enable", prefix+"queue.auto.refresh.monitoring-interval", "yarn.node-labels.enabled",
	"yarn.webservice.mutation-api.version", prefix+"yarn.webservice.mutation-api.version",
	prefix+nodeSorting+".*.sorting-interval.ms", prefix+"skip-allocate-on-nodes-with-reserved-containers",
	PreemptionPrefix+"select_based_on_reserved_containers", PreemptionPrefix+"additional_res_balance_based_on_reserved_containers",
	PreemptionPrefix+"conservative-drf", PreemptionPrefix+"intra-queue-preemption.conservative-drf",
	keyPriorityPreemption+"enabled", keyPriorityPreemption+"reserved-container-delay-ms"),

	known(keyPriorityPreemption+"allow-move-reservation", noMoves, "false"),
	known(prefix+"workflow-priority-mappings", noWorkflows, ""),
	known(prefix+"workflow-priority-mappings-override.enable", noWorkflows, "false"),
	known("yarn.resourcemanager.application-tag-based-placement.enable", noTags, "false"),
	known("yarn.node-labels.exclusive-enforced-partitions", noPartitioned, ""),
	known("yarn.resourcemanager.reservation-system.enable", noBooking, "false"),
	known(keyResourceTypes+".*.units", noUnits, ""),
	known("yarn.resourcemanager.scheduler.class", noPlugins, resourceManager+"scheduler.capacity.CapacityScheduler"),
	known("yarn.scheduler.configuration.store.class", noPlugins, "file"),
	known("yarn.resourcemanager.placement-constraints.handler", noConstraints, "disabled"),
	known("yarn.resourcemanager.opportunistic-container-allocation.enabled", noOpportunism, "false"),
	known("yarn.resourcemanager.auto-update.containers", noResizing, "false"),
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

// unsupported tells a key that never works from one that stands in the wrong place.
func (k knownKey) unsupported() bool {
	return !slices.Contains([]string{"", leavesOnly, creatorsOnly, dynamicOnly}, k.notice)
}

func (k knownKey) changesNothing(value string) bool {
	value = strings.TrimSpace(value)
	return k.notice == "" || slices.ContainsFunc(k.neutral, func(neutral string) bool {
		return strings.EqualFold(neutral, strings.TrimSuffix(value, ".0"))
	})
}

// schedulerPrefixes take in misspelt keys too, so that they get their warning.
var schedulerPrefixes = []string{prefix, "yarn.scheduler.min", "yarn.scheduler.max", keyResourceTypes, PreemptionPrefix, "capstan."}

// concernsScheduler tells the scheduler's keys from the rest of yarn-site.xml.
func concernsScheduler(key string) bool {
	_, found := lookUp(clusterKeys, key)
	return found || slices.ContainsFunc(schedulerPrefixes, func(start string) bool { return strings.HasPrefix(key, start) })
}
