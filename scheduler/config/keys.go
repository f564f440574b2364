package config

// prefix starts every key of capacity-scheduler.xml.
const prefix = "yarn.scheduler.capacity."

// The settings of a queue. Their keys are the prefix, the queue's path and these.
const (
	children          = "queues"
	capacity          = "capacity"
	maximumCapacity   = "maximum-capacity"
	allowZeroSum      = "allow-zero-capacity-sum"
	state             = "state"
	accessibleLabels  = "accessible-node-labels"
	defaultLabel      = "default-node-label-expression"
	maximumAllocation = "maximum-allocation"
	maximumMB         = "maximum-allocation-mb"
	maximumVCores     = "maximum-allocation-vcores"
	ordering          = "ordering-policy"
	sizeBasedWeight   = "ordering-policy.fair.enable-size-based-weight"
	minimumUserLimit  = "minimum-user-limit-percent"
	userLimitFactor   = "user-limit-factor"
	masterShare       = "maximum-am-resource-percent"
	maximumApps       = "maximum-applications"
)

// The keys of the whole cluster.
const (
	keyCalculator          = prefix + "resource-calculator"
	keyFlatAppLimit        = prefix + "global-queue-max-application"
	keyContinueLooking     = prefix + "reservations-continue-look-all-nodes"
	keyLegacyMode          = prefix + "legacy-queue-mode.enabled"
	keyAsync               = prefix + "schedule-asynchronously.enable"
	keyThreads             = prefix + "schedule-asynchronously.maximum-threads"
	keyBacklog             = prefix + "schedule-asynchronously.maximum-pending-backlogs"
	keyMultiNode           = prefix + "multi-node-placement-enabled"
	keyMultipleAssignments = prefix + "per-node-heartbeat.multiple-assignments-enabled"
	keyHeartbeatContainers = prefix + "per-node-heartbeat.maximum-container-assignments"
	keyHeartbeatOffSwitch  = prefix + "per-node-heartbeat.maximum-offswitch-assignments"

	keyMinimumMB       = "yarn.scheduler.minimum-allocation-mb"
	keyMinimumVCores   = "yarn.scheduler.minimum-allocation-vcores"
	keyMaximumMB       = "yarn.scheduler.maximum-allocation-mb"
	keyMaximumVCores   = "yarn.scheduler.maximum-allocation-vcores"
	keyResourceTypes   = "yarn.resource-types"
	keyCompletedApps   = "yarn.resourcemanager.max-completed-applications"
	keyHeartbeat       = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"
	keySkipMultiplier  = "yarn.scheduler.skip.node.multiplier"
	keyNodeExpiry      = "yarn.nm.liveness-monitor.expiry-interval-ms"
	keyMasterExpiry    = "yarn.am.liveness-monitor.expiry-interval-ms"
	keyContainerExpiry = "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms"
	keyDeadNodeExpiry  = "capstan.dead-node.expiry-interval-ms"
	keyNonExclusive    = "capstan.node-labels.non-exclusive"
)

const (
	calculatorPackage  = "org.apache.hadoop.yarn.util.resource."
	dominantCalculator = "DominantResourceCalculator"
	memoryCalculator   = "DefaultResourceCalculator"
)
