package schedulertest

import (
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
)

// Manager plays a NodeManager.
type Manager struct {
	*Cluster
	Name string
	// Running holds what it lists as running, and Report what else it will say in its next call.
	Running []ids.Container
	Report  scheduler.ManagerReport
}

// ManagerAt describes the NodeManager on a host.
func ManagerAt(host string, capacity resource.Amounts) scheduler.Registration {
	return scheduler.Registration{Name: host + ":8041", Capacity: capacity, Manager: &logpb.NodeManager{Host: host, Port: 8041, HttpPort: 8042, Place: host}}
}

// Manager registers a NodeManager, which sends its first heartbeat.
func (c *Cluster) Manager(host string, capacity resource.Amounts) *Manager {
	c.T.Helper()
	r := ManagerAt(host, capacity)
	_, err := c.AddManager(r, scheduler.ManagerReport{})
	c.Must(err)
	m := &Manager{Cluster: c, Name: r.Name}
	m.Beat()
	return m
}

// Stamped returns a container's full id.
func (c *Cluster) Stamped(id ids.Container) ids.Stamped {
	return ids.Stamped{Stamp: c.State().Stamp(id.App), Container: id}
}

// End makes the next heartbeat report a container's end.
func (m *Manager) End(id ids.Container, status int32) {
	m.Running = slices.DeleteFunc(m.Running, func(other ids.Container) bool { return other == id })
	m.Report.Containers = append(m.Report.Containers, scheduler.Sighting{Stamp: m.Stamped(id).Stamp, Ended: true, Exit: scheduler.Exit{ID: id, Status: status}})
}

// Say returns the next report. Its answer may be lost, so that the same is said again.
func (m *Manager) Say() scheduler.ManagerReport {
	report := m.Report
	report.Containers = slices.Clone(report.Containers)
	for _, id := range m.Running {
		report.Containers = append(report.Containers, scheduler.Sighting{Stamp: m.Stamped(id).Stamp, Exit: scheduler.Exit{ID: id}})
	}
	return report
}

// TryBeat sends a heartbeat whose answer arrives.
func (m *Manager) TryBeat() (scheduler.ManagerOrders, error) {
	orders, err := m.ManagerHeartbeat(m.Name, m.Say())
	m.Report = scheduler.ManagerReport{ResponseID: m.Report.ResponseID + 1, Health: m.Report.Health}
	m.Settle()
	return orders, err
}

// Beat sends a heartbeat that must be taken.
func (m *Manager) Beat() scheduler.ManagerOrders {
	m.T.Helper()
	orders, err := m.TryBeat()
	m.Must(err)
	return orders
}

// YarnApp describes a YARN application with a master of 1 GB, under a new id.
func (c *Cluster) YarnApp(user, queue string) scheduler.Submission {
	c.T.Helper()
	number, err := c.Promise()
	c.Must(err)
	return scheduler.Submission{Caller: config.Caller{User: user}, Queue: queue, Size: Size(1, 1), Number: number, Yarn: &logpb.YarnApp{Type: "TEST", Launch: []byte("secret")}}
}
