package rest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/ids"
)

// An enum is one of Hadoop's, whose names have a prefix on its RPC that they lack here.
type enum[T ~int32] struct {
	what, prefix string
	names        map[int32]string
	// unknown is what Hadoop answers to any other name.
	unknown exception
}

var (
	appStates     = enum[hadooppb.YarnApplicationState]{"app state", "", hadooppb.YarnApplicationState_name, badRequest}
	finalStatuses = enum[hadooppb.FinalApplicationStatus]{"final status", "APP_", hadooppb.FinalApplicationStatus_name, illegalArgument}
	attemptStates = enum[hadooppb.YarnApplicationAttemptState]{"attempt state", "APP_ATTEMPT_", hadooppb.YarnApplicationAttemptState_name, badRequest}
	logStatuses   = enum[hadooppb.LogAggregationStatus]{"log status", "LOG_", hadooppb.LogAggregationStatus_name, badRequest}
	nodeStates    = enum[hadooppb.NodeState]{"node state", "NS_", hadooppb.NodeState_name, illegalArgument}
	signals       = enum[hadooppb.SignalContainerCommand]{"signal command", "", hadooppb.SignalContainerCommand_name, badRequest}
	accessTypes   = enum[hadooppb.ApplicationAccessType]{"access type", "APPACCESS_", hadooppb.ApplicationAccessType_name, badRequest}
	fileTypes     = enum[hadooppb.LocalResourceType]{"resource type", "", hadooppb.LocalResourceType_name, badRequest}
	visibilities  = enum[hadooppb.LocalResourceVisibility]{"visibility", "", hadooppb.LocalResourceVisibility_name, badRequest}
)

func (e enum[T]) name(value T) string { return strings.TrimPrefix(e.names[int32(value)], e.prefix) }

func (e enum[T]) values() (values []T) {
	for _, number := range slices.Sorted(maps.Keys(e.names)) {
		values = append(values, T(number))
	}
	return values
}

func (e enum[T]) parse(text string) (T, error) {
	var names []string
	for _, value := range e.values() {
		if strings.EqualFold(e.name(value), text) {
			return value, nil
		}
		names = append(names, e.name(value))
	}
	return 0, e.unknown.with("%.80q is no %s; give one of %s", text, e.what, strings.Join(names, ", "))
}

func (e enum[T]) parseAll(texts []string) (values []T, err error) {
	for _, text := range texts {
		value, err := e.parse(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values, nil
}

// list returns the items of some parameters, which may be repeated or have commas.
func (c call) list(names ...string) (items []string) {
	for _, name := range names {
		for item := range strings.SplitSeq(strings.Join(c.query[name], ","), ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// number returns nil for a parameter that is not given.
func (c call) number(name string, least int64) (*int64, error) {
	text := c.query.Get(name)
	if text == "" {
		return nil, nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, badRequest.with("%s is %.80q; give a whole number", name, text)
	} else if number < least {
		return nil, badRequest.with("%s is %d, and must be at least %d", name, number, least)
	}
	return &number, nil
}

func parseAppID(text string) (*hadooppb.ApplicationId, error) {
	stamp, number, err := ids.ParseApp(text)
	return view.AppID(ids.App{Stamp: stamp, Number: number}), err
}

func (c call) appID() (*hadooppb.ApplicationId, error) { return parseAppID(c.variable("app")) }

func (c call) attemptID() (*hadooppb.ApplicationAttemptId, error) {
	id, err := c.appID()
	if err != nil {
		return nil, err
	}
	app := view.AppOf(id)
	number, err := ids.ParseAttempt(c.variable("attempt"), app.Stamp, app.Number)
	return view.AttemptID(app, number), err
}

func (c call) containerID() (*hadooppb.ContainerId, error) {
	stamp, id, err := ids.ParseContainer(c.variable("container"))
	return view.ContainerID(ids.Stamped{Stamp: stamp, Container: id}), err
}

func parseNodeID(text string) (*hadooppb.NodeId, error) {
	at := strings.LastIndexByte(text, ':')
	port, err := strconv.ParseUint(text[at+1:], 10, 16)
	if at < 1 || err != nil {
		return nil, illegalArgument.with("%.300q is not a node's id; give host:port", text)
	}
	return &hadooppb.NodeId{Host: new(text[:at]), Port: new(int32(port))}, nil
}
