//go:build hadoop

package rest

// excuses is all that may differ between Hadoop's replies and Capstan's. docs/rest.md tells users the same.
var excuses = []excuse{
	{varies, `(?i)\.(\w*Time|startedOn|lastHealthUpdate|remainingTimeInSeconds)$`, "times"},
	{varies, `\.(memorySeconds|vcoreSeconds|resourceSecondsMap.*value)$`, "they grow with time"},
	{varies, `(?i)\.(memUtilization|cpuUtilization|resourceUtilization\.\w+|utilized\w+)$`, "measurements of the host"},
	{varies, `\.(diagnostics|diagnosticsInfo|message)$`, "our own words"},
	{varies, `\.(rmClusterId|HostAndPort|tag\.Hostname)$`, "names and addresses"},
	{varies, `\.haState$|=RMInfo\]\.State$`, "the server that is asked need not be the leader; TestClients checks that one is"},
	{varies, `clusterInfo\.(\w+BuildVersion|\w+BuiltOn|rmStateStoreName|haZooKeeperConnectionState)$`, "they describe the program"},
	{varies, `\.versionID$`, "changes of labels are versions too"},
	{varies, `\.(rmSchedulerBusyPercent|containerAssignedPerSecond|\w+EventQueueSize)$`, "not measured, and kept for the shape"},
	{varies, `\.AggregateContainersAllocated$`, "Hadoop counts the default partition alone"},
	{varies, `\.configuredM..Resource\..*\.m..imumAllocation$`, "only in these sizes does Hadoop fill in the range of allocations"},
	{varies, `\.user\[carol\]\.resources\..*\.pending\.`, "Hadoop keeps no total of what a user asks for"},
	{varies, `\.userAMResourceLimit\.|^changed .*\.userAmLimit\.|\.users\..*\.amLimit\.|\[carol\]\.userResourceLimit\.`,
		"Hadoop shows what it last worked out, for whichever user, or zero; we show the limit as it is now"},
	{leftOut, `schedulerInfo\.health\.`, "there is no record of the last pass"},
	{leftOut, `\.(\w+Delay(NumOps|AvgTime)|\w+EventQueueSize|RmEventProc\w+|ContainerAssignedPerSecond|running_\d+|UnmanagedApps\w+)$`, "not measured"},
	{leftOut, `\.Aggregate((Memory|Vcore)\w+Preempted|\w+(Local|Switch)ContainersAllocated)$`, "not measured"},
	{leftOut, `name=PartitionQueueMetrics.*\]\.(Apps\w+|Active\w+|AggregateContainers\w+)$`, "these are kept for queues, and not for each partition"},
}

// excusesBy adds those of one resource calculator.
var excusesBy = map[string][]excuse{"memory": {
	{varies, `\.(Guaranteed|MaxCapacity|AMResourceLimit)VCores$|\.(AMResourceLimit|amLimit|userResourceLimit)\.(vCores|.*\[vcores\]\.value)$`,
		"where cores are not scheduled, Hadoop's limits have a token one"},
}}
