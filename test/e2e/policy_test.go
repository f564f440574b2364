package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// twoQueues share the one agent's 4G equally, and either may borrow it all.
const twoQueues = `
	root.queues=a,b
	root.a.capacity=50
	root.b.capacity=50
	user-limit-factor=-1
`

// TestPoliciesAcrossFailover gives each step a configuration of its own, on one cluster.
func TestPoliciesAcrossFailover(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.devUp("--agents", "1", "--agent-memory", "4G")
	s.step("preemption outlives the leader that began it", testPreemption)
	s.step("an auto-created queue outlives the leader that made it", testPlacement)
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.writeConfig("seed.xml", twoQueues)
	s.devUp("--replicas", "1", "--agents", "1", "--agent-memory", "4G", "--config", "seed.xml")
	s.step("diff, apply and rollback", testConfigVersions)
	s.step("app why", testWhy)
	s.step("ACLs", testACLs)
	s.step("an app moves out of a draining queue", testMove)
	s.step("node update", testNodeUpdate)
}

const preemption = `
	yarn.resourcemanager.scheduler.monitor.enable=true
	yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval=100
	yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round=1
	yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor=1
	yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=3000
`

func testPreemption(s shell) {
	s.configure(twoQueues + preemption)
	run, borrower := s.hold(4, "--queue", "b")
	old := s.leader()
	starved := s.sleeper("--queue", "a", "-n", "2")
	s.eventually("the victims to be warned", func() bool { victim := s.app(borrower); return victim.Warned+victim.Preempted == 2 })
	s.kill(old)

	s.awaitContainers(starved, 2)
	victim := s.app(borrower)
	equal(s, "preempted", victim.Preempted, 2)
	equal(s, "tasks alive", s.heldAlive(), 2)
	s.contains(s.ok("app", "list"), "PREEMPTED")

	s.end(starved)
	s.awaitHeld(6)
	s.write("released", "")
	notes := run.exits(0).stderr.String()
	for i, task := range s.app(borrower).Tasks {
		preempted := victim.Tasks[i].State == "PREEMPTED"
		equal(s, "it was retried", task.Tries == 2, preempted)
		equal(s, "its retry was announced", strings.Contains(notes, fmt.Sprintf("task %d, try 2", i)), preempted)
	}
	equal(s, "starts", len(s.lines("started")), 6)
	s.ok("dev", "start", old)
}

// user returns a shell with the credentials of a new user of the dev cluster.
func (s shell) user(name string, flags ...string) shell {
	s.ok(append([]string{"pki", "issue", "user", name, "--ca", report[devStatus](s, "dev", "status").CA}, flags...)...)
	return s.as("user-" + name)
}

type queueStanding struct {
	Path, State string
	AutoCreated bool `json:"auto_created"`
}

func (s shell) listsQueue(want queueStanding) {
	s.Helper()
	if queues := report[struct{ Queues []queueStanding }](s, "queue", "list").Queues; !slices.Contains(queues, want) {
		s.Errorf("want %+v among %+v", want, queues)
	}
}

func testPlacement(s shell) {
	s.configure(twoQueues + `
		root.b.auto-queue-creation-v2.enabled=true
		queue-mappings=u:ana:root.b.%user
		queue-mappings-override.enable=true
	`)
	ana := s.user("ana")
	run, id := ana.hold(1, "--queue", "a")
	run.awaitNote("placement rules", id, "root.b.ana, not a")
	old := s.leader()
	s.kill(old)

	s.listsQueue(queueStanding{Path: "root.b.ana", State: "RUNNING", AutoCreated: true})
	s.listsQueue(queueStanding{Path: "root.b", State: "RUNNING"})
	equal(s, "queue", s.app(id).Queue, "root.b.ana")
	equal(s, "notes when the queue is the one named", ana.start("run", "--queue", "ana", "true").exits(0).stderr.String(), "")
	s.release(id)
	s.ok("dev", "start", old)
	s.ok("raft", "verify")
}

func testACLs(s shell) {
	s.configure(twoQueues + "root.acl_submit_applications= \nroot.acl_administer_queue= \nroot.a.acl_submit_applications= eng\nroot.b.acl_submit_applications=bob")
	ana, bob := s.user("ana", "--groups", "ops,eng"), s.user("bob", "--groups", "ops")
	bob.fails(1, "run", "--queue", "a", "true").says("bob may not submit", "root.a.acl_submit_applications")
	bob.ok("run", "--queue", "b", "true")
	id := ana.sleeper("--queue", "a")
	ana.fails(1, "app", "move", id, "b").says("ana may not submit", "root.b")
	bob.fails(1, "app", "move", id, "b").says("belongs to ana")
}

func testMove(s shell) {
	s.configure(twoQueues)
	_, id := s.hold(2, "--detach", "--queue", "a")
	s.configure(twoQueues + "root.a.state=STOPPED")
	s.listsQueue(queueStanding{Path: "root.a", State: "DRAINING"})
	s.fails(1, "app", "move", id, "nowhere").says("nowhere")
	equal(s, "answer", s.ok("app", "move", id, "b"), id+" is in queue root.b\n")
	s.listsQueue(queueStanding{Path: "root.a", State: "STOPPED"})
	equal(s, "used by b", s.queues()[2].UsedMB, 2048)
	s.release(id)
}

func (s shell) waitsFor(id, reason string, never bool, parts ...string) {
	s.Helper()
	why := report[explanation](s, "app", "why", id)
	equal(s, "reason", why.Reason, reason)
	equal(s, "never", why.Never, never)
	s.contains(why.Message, parts...)
	equal(s, "text", s.ok("app", "why", id), fmt.Sprintf("%s [%s]\n", why.Message, reason))
}

func testWhy(s shell) {
	s.configure(twoQueues + "root.a.maximum-capacity=50\nroot.b.max-parallel-apps=2")
	capped := s.sleeper("--queue", "a", "-n", "3")
	s.awaitContainers(capped, 2)
	s.waitsFor(capped, "queue_maximum", false, "2G", "root.a.maximum-capacity")

	served := s.sleeper("--queue", "b", "-n", "2")
	s.awaitContainers(served, 2)
	s.waitsFor(served, "none", false)
	s.waitsFor(s.sleeper("--queue", "b"), "cluster_full", false, "root.a 2G", "root.b 2G")
	s.waitsFor(s.sleeper("--queue", "b"), "max_parallel_apps", false, "root.b.max-parallel-apps")

	s.configure(twoQueues + "root.b.max-parallel-apps=0")
	hopeless := s.start("run", "--detach", "--queue", "b", "true").exits(0)
	id := strings.TrimSpace(hopeless.stdout.String())
	hopeless.says(id, strings.TrimSpace(s.ok("app", "why", id)))
	s.waitsFor(id, "max_parallel_apps", true, "never")
	s.end(id)
}

func testNodeUpdate(s shell) {
	s.configure(twoQueues + "root.accessible-node-labels.big.capacity=100\nroot.a.accessible-node-labels.big.capacity=100")
	large := []string{"run", "--queue", "a", "--memory", "12G", "--gpus", "1", "true"}
	s.fails(1, large...)
	s.contains(s.ok("node", "update", "agent-1", "--memory", "16G", "--gpus", "1"), "/16G", "gpu=0/1")
	s.ok(large...)
	s.kill("agent-1")
	s.ok("dev", "start", "agent-1")
	s.ok(large...)

	equal(s, "label", report[node](s, "node", "update", "agent-1", "--label", "big", "--gpus", "0").Label, "big")
	equal(s, "the guarantee under the label", s.queues("--label", "big")[1].GuaranteedMB, 16384)
	s.ok("run", "--queue", "a", "--label", "big", "--memory", "12G", "true")
	s.fails(1, "run", "--queue", "a", "--label", "big", "--gpus", "1", "true").says("gpu")
	s.ok("node", "update", "agent-1", "--no-label")
	equal(s, "the node", s.nodes()[0], node{Name: "agent-1", State: "RUNNING", Rack: "/default-rack", Schedulable: true, Overridden: true})

	equal(s, "overridden", report[node](s, "node", "update", "agent-1", "--reset").Overridden, false)
	s.fails(1, "run", "--queue", "a", "--memory", "12G", "true").says("4G")
}
