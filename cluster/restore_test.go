package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"capstan/cluster/dev"
	"capstan/cluster/link"
	"capstan/fsm"
	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/rpc/pki"
	"capstan/scheduler/ids"
)

func (c *testCluster) save() string {
	file := must(os.Create(filepath.Join(c.t.TempDir(), "backup")))
	c.must(c.admin.SaveBackup(c.t.Context(), file))
	c.must(file.Close())
	return file.Name()
}

func loadBackup(path string) *fsm.Backup {
	file := must(os.Open(path))
	defer func() { _ = file.Close() }()
	backup, _, err := fsm.ReadBackup(file, must(file.Stat()).Size())
	return must(backup, err)
}

// restoreAlone stops all replicas, and goes on with s1 on a new directory.
func (c *testCluster) restoreAlone(path string, killApps bool) {
	c.stopAll()
	options := c.options["s1"]
	options.DataDir = c.t.TempDir()
	c.must(Restore(loadBackup(path), Restoration{DataDir: options.DataDir, Name: "s1", KillApps: killApps}))
	c.options = map[string]Options{"s1": options}
	c.start("s1")
}

func (c *testCluster) app(id string) *apipb.App {
	return must(c.admin.GetApp(c.t.Context(), &apipb.GetAppRequest{AppId: id}))
}

func (c *testCluster) submit(request *apipb.SubmitAppRequest) string {
	return must(c.admin.SubmitApp(c.t.Context(), request)).GetAppId()
}

func (c *testCluster) awaitState(id string, state modelpb.AppState) {
	c.t.Helper()
	c.eventually(id+" is "+state.String(), func() bool { return c.app(id).GetState() == state })
}

func TestNoIdIsIssuedTwiceHoweverOftenABackupIsRestored(t *testing.T) {
	c := newCluster(t, 3)
	node := c.node(c.client(pki.Agent, "n1"))
	awaitLaunches := func(count int) []link.Launch {
		c.eventually("the launches have come", func() bool { return len(node.launched()) >= count })
		return node.launched()
	}
	finished, survivor, rerun := c.submit(job(1, "true")), c.submit(job(1, "hold")), c.submit(job(1, "hold"))
	c.awaitState(finished, modelpb.AppState_APP_STATE_FINISHED)
	awaitLaunches(3)
	backup, apps := c.save(), []string{finished, survivor, rerun}
	_, rerunNumber, _ := ids.ParseApp(rerun)

	for launches := 3; launches < 9; launches += 2 {
		// All this is lost with the restore: a task ends, and an app runs.
		for _, launch := range awaitLaunches(launches) {
			if launch.ID.App == rerunNumber {
				node.link.ReportExit(link.Exit{ID: launch.ID})
			}
		}
		c.awaitState(rerun, modelpb.AppState_APP_STATE_FINISHED)
		lost := c.submit(job(1, "hold"))
		if slices.Contains(apps, lost) {
			t.Fatalf("%s was issued before", lost)
		}
		apps = append(apps, lost)
		awaitLaunches(launches + 1)

		c.restoreAlone(backup, false)
		c.submit(&apipb.SubmitAppRequest{Kind: &apipb.SubmitAppRequest_Master{Master: &apipb.MasterSpec{}}})
		_, err := c.admin.GetApp(t.Context(), &apipb.GetAppRequest{AppId: lost})
		c.refused(err, "is not an app of this cluster")
	}
	started := map[ids.Container]bool{}
	for _, launch := range awaitLaunches(9) {
		if started[launch.ID] {
			t.Fatalf("%v was launched twice", launch.ID)
		}
		started[launch.ID] = true
	}
	if kept := c.app(survivor); len(started) != 9 || kept.GetContainers() != 1 || c.app(finished).GetState() != modelpb.AppState_APP_STATE_FINISHED {
		t.Fatalf("after %d launches, the job that ran throughout is %v", len(started), kept)
	}

	c.restoreAlone(backup, true)
	c.eventually("the node has killed what it should not have", func() bool { return must(c.admin.AllNodes(t.Context()))[0].GetContainers() == 0 })
	c.awaitState(survivor, modelpb.AppState_APP_STATE_KILLED)
}

func TestARestoreForgetsTheKeyThatSignedMastersTokens(t *testing.T) {
	backup, old := loadBackup(newCluster(t, 1).save()), &logpb.TokenKey{Id: -1}
	backup.Image.State.TokenKeys = &logpb.TokenKeys{Master: []*logpb.TokenKey{old}}
	if err := Restore(backup, Restoration{DataDir: t.TempDir(), Name: "s1"}); err != nil {
		t.Fatal(err)
	}
	if keys := backup.Image.State.TokenKeys.GetMaster(); len(keys) != 1 || keys[0].GetId() == old.GetId() || len(keys[0].GetSecret()) == 0 {
		t.Errorf("the restored state has the keys %v", keys)
	}
}

func TestOneSurvivorRecoversALostQuorum(t *testing.T) {
	c := newCluster(t, 3, func(o *Options) { o.SnapshotEntries = 8 })
	c.node(c.client(pki.Agent, "n1"))
	var last string
	for range 20 {
		last = c.submit(job(1, "true"))
	}
	c.awaitState(last, modelpb.AppState_APP_STATE_FINISHED)
	c.verify()
	_, _, err := Recover(Restoration{DataDir: c.options["s2"].DataDir})
	c.refused(err, "in use")
	c.stopAll()
	former := c.options

	_, kept, err := Recover(Restoration{DataDir: former["s2"].DataDir})
	c.must(err)
	c.options = map[string]Options{"s2": former["s2"]}
	c.start("s2")
	if apps := must(c.admin.AllApps(t.Context(), true)); len(apps) != 20 || loadBackup(kept).Image.State.LastApp != 20 {
		t.Fatalf("%d apps are left", len(apps))
	}
	c.must(c.add("s4", c.newcomer("s4"), false))
	c.awaitState(c.submit(job(1, "true")), modelpb.AppState_APP_STATE_FINISHED)

	// The two that were given up for lost could form a quorum of their own.
	c.refused(c.runUntilItStops(former["s1"]), "has been restored without this server")
	c.refused(c.runUntilItStops(former["s1"]), "data directory "+former["s1"].DataDir)
	c.verify()
}

func TestARestoreDoesNotStartBesideItsWorkingCluster(t *testing.T) {
	c := newCluster(t, 3)
	backup := c.save()
	after := c.submit(job(1, "true"))
	c.stop("s1")
	c.app(after)
	options := c.options["s1"]
	c.refused(Restore(loadBackup(backup), Restoration{DataDir: options.DataDir, Name: "s1"}), "holds a server's data")
	options.DataDir = t.TempDir()
	c.refused(Restore(loadBackup(backup), Restoration{DataDir: options.DataDir, Name: "s9"}), "[s1 s2 s3]")
	c.must(Restore(loadBackup(backup), Restoration{DataDir: options.DataDir, Name: "s1"}))
	c.refused(c.runUntilItStops(options), "still has a leader")
	c.app(after)
}

func TestAFollowerPassesOnABackupWithTheLatestWrite(t *testing.T) {
	c := newCluster(t, 3)
	_, follower := c.roles()
	c.submit(job(1, "true"))
	stream, path := must(apipb.NewRaftClient(c.direct(follower, pki.Admin, "root")).SaveSnapshot(t.Context(), &apipb.SaveSnapshotRequest{})), filepath.Join(t.TempDir(), "backup")
	var data []byte
	for piece, err := stream.Recv(); err == nil; piece, err = stream.Recv() {
		data = append(data, piece.GetData()...)
	}
	c.must(os.WriteFile(path, data, 0o600))
	if last := loadBackup(path).Image.State.LastApp; last != 1 {
		t.Fatalf("the backup has %d apps", last)
	}
	c.refused(c.client(pki.User, "ana").SaveBackup(t.Context(), nil), "admin")
}

func TestOldReplicasStopThoughTheRestoreHasANewAddress(t *testing.T) {
	c := newCluster(t, 3)
	backup := c.save()
	c.stopAll()
	options := c.options["s1"]
	options.DataDir, options.Listen, options.Peers = t.TempDir(), must(dev.FreeAddresses(1))[0], nil
	c.must(Restore(loadBackup(backup), Restoration{DataDir: options.DataDir, Name: "s1", Address: options.Listen}))
	c.options["s1"] = options
	c.start("s1")
	c.eventually("the restored replica leads", func() bool { return c.replica("s1").Route().Ready() })
	c.start("s2")
	c.start("s3")
	s2, s3 := c.replica("s2"), c.replica("s3")
	c.eventually("they have no quorum", func() bool { return s2.ctx.Err() != nil || s3.ctx.Err() != nil })
	c.refused(errors.Join(c.stops["s2"](), c.stops["s3"]()), "has been restored without this server")
}

func TestOfSeveralRestoresOnlyOneServes(t *testing.T) {
	c := newCluster(t, 3)
	backup := c.save()
	c.stopAll()
	for _, name := range []string{"s2", "s1", "s3"} {
		options := c.options[name]
		options.DataDir = t.TempDir()
		c.must(Restore(loadBackup(backup), Restoration{DataDir: options.DataDir, Name: name}))
		c.options[name] = options
	}
	for name := range c.options {
		c.start(name)
	}
	id := c.submit(job(1, "true"))
	for _, name := range []string{"s1", "s2"} {
		c.refused(c.awaitHalt(name), "restored too")
	}
	c.app(id)
}
