package hadoop

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
	"capstan/scheduler/ids"
)

// launch is what the start of a master takes from the state. The submitted context may be large, and is decoded outside the lock.
type launch struct {
	app            ids.App
	submitted      int64
	context        []byte
	container, own *hadooppb.Token
}

func newLaunch(s *scheduler.Scheduler, id ids.Stamped) (*launch, error) {
	app := s.State().App(id.App)
	granted := newGrants(view.View{Scheduler: s}, app)
	granted.addHeld(s.State().Container(id.Container))
	containers, _, err := granted.sign()
	if err != nil {
		return nil, err
	}
	own, err := masterToken(s, view.AttemptID(id.Of(), id.Attempt))
	return &launch{app: id.Of(), submitted: app.Submitted, context: app.Spec.GetYarn().GetLaunch(), container: containers[0].GetContainerToken(), own: own}, err
}

// request adds to the submitted context what a master needs to find its way back.
func (l *launch) request() (*hadooppb.StartContainersRequest, error) {
	context := &hadooppb.ContainerLaunchContext{}
	err := proto.Unmarshal(l.context, context)
	if err == nil {
		context.Tokens, err = token.AddToCredentials(context.GetTokens(), l.own)
	}
	setVariable(context, "APPLICATION_WEB_PROXY_BASE", "/proxy/"+l.app.String())
	setVariable(context, "APP_SUBMIT_TIME_ENV", strconv.FormatInt(l.submitted, 10))
	return &hadooppb.StartContainersRequest{StartContainerRequest: []*hadooppb.StartContainerRequest{{ContainerLaunchContext: context, ContainerToken: l.container}}}, err
}

func setVariable(context *hadooppb.ContainerLaunchContext, name, value string) {
	others := slices.DeleteFunc(context.Environment, func(entry *hadooppb.StringStringMap) bool { return entry.GetKey() == name })
	context.Environment = append(others, &hadooppb.StringStringMap{Key: &name, Value: &value})
}
