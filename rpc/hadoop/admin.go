package hadoop

import (
	"context"
	"fmt"
	"maps"
	"os/user"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"capstan/proto/apipb"
	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/ipc"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/config"
)

// AdminProtocol is what `yarn rmadmin` calls.
const AdminProtocol = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"

// isAdminMethod, of ownProtocol, lets a replica check a caller before it works for them by itself.
const isAdminMethod = "isAdmin"

var adminMethods = map[string]method{
	"refreshQueues":             refreshing(config.Queues),
	"refreshAdminAcls":          refreshing(config.AdminACL),
	"refreshClusterMaxPriority": refreshing(config.HighestPriority),

	"refreshNodes":                 {prepare: readingFiles(config.HostLists), serve: served(Session.refreshNodes).serve},
	"checkForDecommissioningNodes": served(Session.listDecommissioning),
	"updateNodeResource":           served(Session.ResizeNodes),

	"addToClusterNodeLabels":      served(Session.AddLabels),
	"removeFromClusterNodeLabels": served(Session.RemoveLabels),
	"replaceLabelsOnNodes":        served(Session.LabelNodes).large(),

	"refreshUserToGroupsMappings": {prepare: refreshGroups},
	"getGroupsForUser":            {prepare: groupsOfUser},
}

var errNoAdministration = fmt.Errorf("%w: this server's Hadoop ports change nothing; start it with --yarn-admin, or use `capstan config` and `capstan node`", scheduler.ErrDenied)

// serverUser is an administrator whatever the ACL says, as the ResourceManager's user is in Hadoop.
var serverUser = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
})

func checkAdmin(v view.View) error {
	if v.Config().InAdminACL(v.Caller) || v.User != "" && v.User == serverUser() {
		return nil
	}
	return fmt.Errorf("%w: yarn.admin.acl does not admit %s", scheduler.ErrDenied, config.Shown(v.User))
}

// Administer does an administrator's work, which must be harmless to repeat.
func (c Session) Administer(ctx context.Context, work func(view.View) error) error {
	if !c.call.GetAdministration() {
		return errNoAdministration
	}
	return c.update(ctx, func(v view.View) error {
		if err := checkAdmin(v); err != nil {
			return err
		}
		return work(v)
	})
}

// Reconfigure makes properties live through the one validator. If they are live already, it adds no version.
func Reconfigure(v view.View, properties config.Properties) error {
	if maps.Equal(properties, v.State().Properties()) {
		return nil
	}
	cfg, _, err := config.Parse(properties)
	if err != nil {
		return err
	}
	// The history must not pass off a name that nobody has proved as a certificate's.
	return v.Configure(properties, cfg, fmt.Sprintf("%.128s (YARN)", config.Shown(v.User)))
}

func (c Session) isAdmin(ctx context.Context, _ *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, c.read(ctx, checkAdmin)
}

func (f *Front) checkAdmin(ctx context.Context, call *apipb.GatewayCall) error {
	question := proto.CloneOf(call)
	question.Protocol, question.Method, question.Request = ownProtocol, isAdminMethod, nil
	_, err := f.ask(ctx, question)
	return err
}

func (f *Front) checkChange(ctx context.Context, call *apipb.GatewayCall) error {
	if !call.GetAdministration() {
		return errNoAdministration
	}
	return f.checkAdmin(ctx, call)
}

// refreshGroups concerns only the replica that is called. The others forget what they have looked up in their own time.
func refreshGroups(ctx context.Context, f *Front, call *apipb.GatewayCall) (proto.Message, error) {
	if err := f.checkChange(ctx, call); err != nil {
		return nil, err
	}
	return &hadooppb.RefreshUserToGroupsMappingsResponse{}, f.Site.RefreshGroups()
}

func groupsOfUser(ctx context.Context, f *Front, call *apipb.GatewayCall) (proto.Message, error) {
	request := &hadooppb.GetGroupsForUserRequest{}
	if err := proto.Unmarshal(call.GetRequest(), request); err != nil {
		return nil, ipc.Undecodable(err)
	}
	if err := f.checkAdmin(ctx, call); err != nil {
		return nil, err
	}
	return &hadooppb.GetGroupsForUserResponse{Groups: f.Site.Groups(ctx, request.GetUser())}, nil
}
