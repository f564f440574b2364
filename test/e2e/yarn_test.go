package e2e

import (
	"fmt"
	"strings"
	"testing"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/ids"
	"capstan/test/hadoop/mimic"
)

func TestYarnApplications(t *testing.T) {
	c := newYarnCluster(t, 2, "yarn.acl.enable=true\nyarn.admin.acl=boss\nroot.acl_administer_queue= ", "--agents", "1")
	for name, test := range map[string]func(*yarnCluster){
		"a master gets its token and environment, and is stopped when its app is killed": testYarnKill,
		"a master that cannot be launched uses up the attempts":                          testYarnLaunchFailure,
		"an unmanaged master gets its token from the report":                             testUnmanagedMaster,
		"nothing on the agents can be seen or touched":                                   testAgentsAreOutOfReach,
		"others see and change only what the ACLs allow":                                 testYarnACLs,
		"bad calls get an exception that names the cause":                                testYarnRefusals,
	} {
		c.step(name, func(s shell) {
			step := *c
			step.shell = s
			test(&step)
			s.eventually("the nodes to be empty", func() bool { return c.seen().Containers == 0 && c.seen().Apps == 0 })
		})
	}
	c.ok("raft", "verify")
}

func testYarnKill(c *yarnCluster) {
	id := c.submit(func(asked *hadooppb.ApplicationSubmissionContext) {
		asked.AmContainerSpec.Environment = []*hadooppb.StringStringMap{{Key: new("PASSWORD"), Value: new("hunter2")}}
	})
	launch, name := c.nextLaunch(), view.AppOf(id).String()
	c.contains(fmt.Sprint(launch.Context.GetEnvironment()), "hunter2", "/proxy/"+name, "APP_SUBMIT_TIME_ENV")
	master := c.register(launch.Token)
	c.check(master.Start(c.ctx, c.obtain(master), "serve"))
	equal(c.shell, "its containers", c.app(name).Containers, 2)
	c.contains(c.fails(1, "app", "logs", name).stderr.String(), "yarn logs")
	equal(c.shell, "the log shows its environment", strings.Contains(c.ok("raft", "log", "--count", "10000"), "hunter2"), false)
	stops := c.seen().Stops
	c.ok("app", "kill", name)
	c.eventually("the master to be stopped", func() bool { return c.seen().Stops > stops })
	_, err := master.Allocate(c.ctx, &hadooppb.AllocateRequest{})
	c.raises(err, "ApplicationAttemptNotFoundException", "killed by")
}

func testYarnLaunchFailure(c *yarnCluster) {
	id := c.submit(func(asked *hadooppb.ApplicationSubmissionContext) { asked.AmContainerSpec.Command = []string{"refuse"} })
	report := c.awaitReport("ana", id, "it to fail", func(r *hadooppb.ApplicationReport) bool {
		return r.GetYarnApplicationState() == hadooppb.YarnApplicationState_FAILED
	})
	c.contains(report.GetDiagnostics(), "attempt 2 was its last", "the command says so")
}

func testUnmanagedMaster(c *yarnCluster) {
	id := c.submit(func(asked *hadooppb.ApplicationSubmissionContext) { asked.UnmanagedAm = new(true) })
	own := c.awaitReport("ana", id, "its token", func(r *hadooppb.ApplicationReport) bool { return r.GetAmRmToken() != nil }).GetAmRmToken()
	c.awaitReport("boss", id, "an admin's report to lack the token", func(r *hadooppb.ApplicationReport) bool { return r.GetAmRmToken() == nil })
	early := c.Master(own)
	defer early.Close()
	_, err := early.Allocate(c.ctx, &hadooppb.AllocateRequest{})
	c.raises(err, "ApplicationMasterNotRegisteredException")
	master := c.register(own)
	c.check(master.Start(c.ctx, c.obtain(master), "serve"))
	c.check(master.Finish(c.ctx, hadooppb.FinalApplicationStatus_APP_FAILED))
	c.check(master.Finish(c.ctx, hadooppb.FinalApplicationStatus_APP_FAILED))
	report := c.awaitReport("ana", id, "its report", func(*hadooppb.ApplicationReport) bool { return true })
	equal(c.shell, "its end", fmt.Sprint(report.GetYarnApplicationState(), report.GetFinalApplicationStatus()), "FINISHED APP_FAILED")
}

func testAgentsAreOutOfReach(c *yarnCluster) {
	name := c.sleeper("--env", "PASSWORD=hunter2")
	c.awaitContainers(name, 1)
	stamp, number, err := ids.ParseApp(name)
	c.check(err)
	// Not even under the name of the job's own user, or of YARN's admin.
	for _, user := range []string{c.app(name).User, "boss"} {
		client, id := c.as(user), view.AppID(ids.App{Stamp: stamp, Number: number})
		c.raises(client.Kill(c.ctx, id), "YarnException", "runs on Capstan's agents")
		c.raises(client.Call(c.ctx, "moveApplicationAcrossQueues", &hadooppb.MoveApplicationAcrossQueuesRequest{ApplicationId: id, TargetQueue: new("default")}, &hadooppb.MoveApplicationAcrossQueuesResponse{}), "YarnException")
		c.raises(client.Call(c.ctx, "getContainers", &hadooppb.GetContainersRequest{ApplicationAttemptId: view.AttemptID(view.AppOf(id), 1)}, &hadooppb.GetContainersResponse{}), "YarnException")
		_, err := client.Submit(c.ctx, func(asked *hadooppb.ApplicationSubmissionContext) { asked.ApplicationId = id })
		c.raises(err, "YarnException", "is in use")
		report, err := client.Report(c.ctx, id)
		c.check(err)
		equal(c.shell, "its type", report.GetApplicationType(), "CAPSTAN")
		equal(c.shell, "its report tells a secret", strings.Contains(report.String(), "hunter2") || strings.Contains(report.String(), "600\""), false)
	}
	// Only the agent is named by this ask, and it has room.
	id := c.submit(func(asked *hadooppb.ApplicationSubmissionContext) {
		anywhere, there := mimic.Ask(0, 1, 1024), mimic.Ask(0, 1, 1024)
		anywhere.RelaxLocality, there.ResourceName = new(false), new("agent-1")
		asked.AmContainerResourceRequest = []*hadooppb.ResourceRequest{anywhere, there}
	})
	c.awaitReport("ana", id, "it to say why it waits", func(r *hadooppb.ApplicationReport) bool {
		return strings.Contains(r.GetDiagnostics(), "rule out all 2 nodes")
	})
	c.check(c.as("ana").Kill(c.ctx, id))
	equal(c.shell, "the job's state", c.app(name).State, "RUNNING")
}

func testYarnACLs(c *yarnCluster) {
	id := c.submit(func(asked *hadooppb.ApplicationSubmissionContext) {
		asked.AmContainerSpec.ApplicationAcls = []*hadooppb.ApplicationACLMap{{AccessType: view.Look.Enum(), Acl: new("ben")}, {AccessType: view.Modify.Enum(), Acl: new("cyd")}}
	})
	c.register(c.nextLaunch().Token)
	for user, host := range map[string]string{"ana": "localhost", "ben": "localhost", "boss": "localhost", "eve": "N/A"} {
		report, err := c.as(user).Report(c.ctx, id)
		c.check(err)
		equal(c.shell, "the host that "+user+" sees", report.GetHost(), host)
	}
	c.raises(c.as("ben").Kill(c.ctx, id), "YarnException", "belongs to ana")
	c.check(c.as("cyd").Kill(c.ctx, id))
}

func testYarnRefusals(c *yarnCluster) {
	client := c.as("ana")
	for want, adjust := range map[string]func(*hadooppb.ApplicationSubmissionContext){
		"did you mean root.default": func(asked *hadooppb.ApplicationSubmissionContext) { asked.Queue = new("defualt") },
		"larger than any node":      func(asked *hadooppb.ApplicationSubmissionContext) { asked.Resource = mimic.Size(9000) },
		"needs a size":              func(asked *hadooppb.ApplicationSubmissionContext) { asked.Resource = nil },
		"credentials":               func(asked *hadooppb.ApplicationSubmissionContext) { asked.AmContainerSpec.Tokens = []byte("junk") },
		"UTF-8":                     func(asked *hadooppb.ApplicationSubmissionContext) { asked.NodeLabelExpression = new("\xff") },
		"another ResourceManager": func(asked *hadooppb.ApplicationSubmissionContext) {
			asked.ApplicationId.ClusterTimestamp = new(int64(7))
		},
		"pass large input in files": func(asked *hadooppb.ApplicationSubmissionContext) {
			asked.AmContainerSpec.Command = []string{strings.Repeat("x", 1<<20)}
		},
		"can have 2 MiB": func(asked *hadooppb.ApplicationSubmissionContext) { asked.Queue = new(strings.Repeat("x", 3<<20)) },
	} {
		id, err := client.Submit(c.ctx, adjust)
		c.raises(err, "Exception", want)
		_, err = client.Report(c.ctx, id)
		c.raises(err, "ApplicationNotFoundException")
	}
	c.raises(client.Call(c.ctx, "submitReservation", &hadooppb.GetNewApplicationRequest{}, &hadooppb.GetNewApplicationResponse{}), "YARNFeatureNotEnabledException", "submitReservation")

	id := c.submit(nil)
	launch := c.nextLaunch()
	master := c.register(launch.Token)
	_, err := master.Allocate(c.ctx, &hadooppb.AllocateRequest{Ask: []*hadooppb.ResourceRequest{mimic.Ask(0, 1, 9000)}})
	c.raises(err, "InvalidResourceRequestException", "larger than any node")
	launch.Token.Password[0]++
	forger := c.Master(launch.Token)
	defer forger.Close()
	_, err = forger.Register(c.ctx, "")
	c.raises(err, "SaslException")
	c.check(client.Kill(c.ctx, id))
}
