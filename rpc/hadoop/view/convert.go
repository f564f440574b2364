package view

import (
	"fmt"
	"math"
	"net"
	"strconv"

	"capstan/proto/hadooppb"
	"capstan/proto/logpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// AppID puts an app's id on the wire.
func AppID(app ids.App) *hadooppb.ApplicationId {
	return &hadooppb.ApplicationId{Id: new(int32(app.Number)), ClusterTimestamp: new(app.Stamp)}
}

// AppOf reads an app's id off the wire.
func AppOf(id *hadooppb.ApplicationId) ids.App {
	return ids.App{Stamp: id.GetClusterTimestamp(), Number: uint32(id.GetId())}
}

// AttemptID puts an attempt's id on the wire.
func AttemptID(app ids.App, attempt uint32) *hadooppb.ApplicationAttemptId {
	return &hadooppb.ApplicationAttemptId{ApplicationId: AppID(app), AttemptId: new(int32(attempt))}
}

// ContainerID puts a container's id on the wire.
func ContainerID(id ids.Stamped) *hadooppb.ContainerId {
	// One allocation instead of seven, since heartbeats list many.
	all := &struct {
		container       hadooppb.ContainerId
		attempt         hadooppb.ApplicationAttemptId
		app             hadooppb.ApplicationId
		stamp, sequence int64
		number, try     int32
	}{stamp: id.Stamp, sequence: int64(id.Sequence), number: int32(id.App), try: int32(id.Attempt)}
	all.app.Id, all.app.ClusterTimestamp = &all.number, &all.stamp
	all.attempt.ApplicationId, all.attempt.AttemptId = &all.app, &all.try
	all.container.AppAttemptId, all.container.Id = &all.attempt, &all.sequence
	return &all.container
}

// ContainerOf reads a container's id off the wire.
func ContainerOf(id *hadooppb.ContainerId) ids.Stamped {
	app := AppOf(id.GetAppAttemptId().GetApplicationId())
	return ids.Stamped{Stamp: app.Stamp, Container: ids.Container{App: app.Number, Attempt: uint32(id.GetAppAttemptId().GetAttemptId()), Sequence: uint64(id.GetId())}}
}

// NodeID puts a NodeManager's id on the wire.
func NodeID(m *logpb.NodeManager) *hadooppb.NodeId {
	return &hadooppb.NodeId{Host: new(m.GetHost()), Port: new(int32(m.GetPort()))}
}

// NodeName is the name of the NodeManager with an id.
func NodeName(id *hadooppb.NodeId) string { return fmt.Sprintf("%s:%d", id.GetHost(), id.GetPort()) }

// WebAddress is the host:port of a NodeManager's own web pages.
func WebAddress(m *logpb.NodeManager) string {
	return net.JoinHostPort(m.GetHost(), strconv.Itoa(int(m.GetHttpPort())))
}

// Priority puts a priority on the wire.
func Priority(priority int32) *hadooppb.Priority { return &hadooppb.Priority{Priority: &priority} }

// Resource puts a size on the wire. It names only the types that Hadoop's configuration declares, since clients warn of any other.
func Resource(s *scheduler.Scheduler, size resource.Vector) *hadooppb.Resource {
	return resourceIn(s.Config(), s.State().Types, size)
}

func resourceIn(cfg *config.Config, types resource.Types, size resource.Vector) *hadooppb.Resource {
	size = size.Max(resource.Vector{})
	r := &hadooppb.Resource{Memory: new(size[resource.Memory]), VirtualCores: new(int32(min(size[resource.VCores], math.MaxInt32)))}
	// Hadoop reads memory and cores from their own fields alone.
	for _, name := range cfg.YARN.ResourceTypes[resource.VCores+1:] {
		r.ResourceValueMap = append(r.ResourceValueMap, &hadooppb.ResourceInformation{
			Key: &name, Value: new(types.Amounts(size)[name]), Units: new(""), Type: hadooppb.ResourceTypes_COUNTABLE.Enum(),
		})
	}
	return r
}

// ContainerSize is the size of one container, as YARN shows it.
func ContainerSize(s *scheduler.Scheduler, size resource.Vector) *hadooppb.Resource {
	return Resource(s, state.WithCores(size, 1))
}

// AmountsOf reads a size off the wire, with every type that it has some of.
func AmountsOf(r *hadooppb.Resource) (resource.Amounts, error) {
	amounts := resource.Amounts{resource.MemoryName: r.GetMemory(), resource.VCoresName: int64(r.GetVirtualCores())}
	for _, named := range r.GetResourceValueMap() {
		switch name := named.GetKey(); {
		case name == resource.MemoryName || name == resource.VCoresName || named.GetValue() == 0:
		case named.GetUnits() != "":
			return nil, fmt.Errorf("%w: the resource %.80q is given in the unit %.8q; only plain counts are supported", scheduler.ErrInvalid, name, named.GetUnits())
		default:
			amounts[name] = named.GetValue()
		}
	}
	return amounts, nil
}

// ResourceTypes lists the types that the configuration declares.
func ResourceTypes(s *scheduler.Scheduler) (types []*hadooppb.ResourceTypeInfo) {
	for _, name := range s.Config().YARN.ResourceTypes {
		units := ""
		if name == resource.MemoryName {
			units = "Mi"
		}
		types = append(types, &hadooppb.ResourceTypeInfo{Name: &name, Units: &units, Type: hadooppb.ResourceTypes_COUNTABLE.Enum()})
	}
	return types
}
