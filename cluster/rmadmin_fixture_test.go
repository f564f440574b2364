package cluster

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"capstan/cluster/dev"
	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/site"
	"capstan/scheduler/config"
)

// administered is three replicas, each with a Hadoop folder of its own. s3 has administration off.
type administered struct {
	*testCluster
	folders map[string]string
}

func newAdministered(t *testing.T) administered {
	a := administered{folders: map[string]string{}}
	a.testCluster = newCluster(t, 3, func(o *Options) {
		dir := t.TempDir()
		a.folders[o.Name] = dir
		settings := config.Properties{
			"yarn.admin.acl": "ann ops", "hadoop.user.group.static.mapping.overrides": "oli=ops;bob=eng,ml", "yarn.resourcemanager.nodes.exclude-path": "exclude",
			// The nodes here send one heartbeat.
			"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "120s",
		}
		for i, address := range must(dev.FreeAddresses(len(site.AddressKeys))) {
			settings[site.AddressKeys[i]] = address
		}
		for name, text := range map[string][]byte{config.SiteFile: settings.XML(), config.SchedulerFile: config.Default().XML(), "exclude": nil} {
			if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		o.Site = must(site.Load(dir, site.Options{Administration: o.Name != "s3"}))
		o.Seed = must(o.Site.Source()).Properties
	})
	a.roles()
	return a
}

// write and set change the files of s1.
func (a administered) write(name, text string) {
	a.must(os.WriteFile(filepath.Join(a.folders["s1"], name), []byte(text), 0o600))
}

func (a administered) set(name string, changes config.Properties) {
	settings := must(site.ReadSettings(filepath.Join(a.folders["s1"], name))).Written()
	maps.Copy(settings, changes)
	a.write(name, string(settings.XML()))
}

func (a administered) call(replica, user, protocol, method string, request, reply proto.Message) error {
	s := a.replica(replica).Site
	address := map[string]string{hadoop.ClientProtocol: s.Client, hadoop.TrackerProtocol: s.Tracker, hadoop.AdminProtocol: s.Admin, hadoop.HAProtocol: s.Admin}[protocol]
	client := must(ipc.Dial(a.t.Context(), address, ipc.Login{Protocol: protocol, User: user}))
	defer client.Close()
	return client.Call(a.t.Context(), method, request, reply)
}

// nothing is an empty request, or a reply that is of no interest.
func nothing() *emptypb.Empty { return &emptypb.Empty{} }

// rmadmin calls s1 as an administrator.
func (a administered) rmadmin(method string, request proto.Message) error {
	return a.call("s1", "ann", hadoop.AdminProtocol, method, request, nothing())
}

// twice repeats a call, as a failover may, and checks that the repeat changes nothing.
func (a administered) twice(method string, request proto.Message) {
	a.t.Helper()
	a.must(a.rmadmin(method, request))
	version := a.live().GetVersion()
	a.must(a.rmadmin(method, request))
	a.expect("the version after a repeat of "+method, a.live().GetVersion(), version)
}

func (a administered) live() *apipb.GetConfigResponse {
	return must(a.admin.GetConfig(a.t.Context(), &apipb.GetConfigRequest{}))
}

func (a administered) expect(what string, got, want any) {
	a.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		a.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (a administered) refused(err error, want string) {
	a.t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		a.t.Errorf("got %v, want %s", err, want)
	}
}

func managerID(host string, port int) *hadooppb.NodeId {
	return &hadooppb.NodeId{Host: &host, Port: new(int32(port))}
}

func memoryOf(mb int64) *hadooppb.Resource {
	return &hadooppb.Resource{Memory: &mb, VirtualCores: new(int32(4))}
}

func (a administered) register(id *hadooppb.NodeId) hadooppb.NodeAction {
	reply := &hadooppb.RegisterNodeManagerResponse{}
	a.must(a.call("s2", "yarn", hadoop.TrackerProtocol, "registerNodeManager", &hadooppb.RegisterNodeManagerRequest{NodeId: id, Resource: memoryOf(4096)}, reply))
	// It gets work only after its first heartbeat.
	a.must(a.call("s2", "yarn", hadoop.TrackerProtocol, "nodeHeartbeat", &hadooppb.NodeHeartbeatRequest{
		NodeStatus:                       &hadooppb.NodeStatus{NodeId: id, NodeHealthStatus: &hadooppb.NodeHealthStatus{IsNodeHealthy: new(true)}},
		LastKnownContainerTokenMasterKey: reply.GetContainerTokenMasterKey(), LastKnownNmTokenMasterKey: reply.GetNmTokenMasterKey(),
	}, nothing()))
	return reply.GetNodeAction()
}

func (a administered) report(id *hadooppb.NodeId) *hadooppb.NodeReport {
	request, reply := &hadooppb.GetClusterNodesRequest{}, &hadooppb.GetClusterNodesResponse{}
	for state := range hadooppb.NodeState_name {
		request.NodeStates = append(request.NodeStates, hadooppb.NodeState(state))
	}
	a.must(a.call("s2", "bob", hadoop.ClientProtocol, "getClusterNodes", request, reply))
	for _, report := range reply.GetNodeReports() {
		if proto.Equal(report.GetNodeId(), id) {
			return report
		}
	}
	return nil
}
