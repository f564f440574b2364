package cluster

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"capstan/cluster/store"
	"capstan/fsm"
	"capstan/proto/apipb"
	"capstan/proto/logpb"
	"capstan/proto/modelpb"
	"capstan/rpc/durable"
	"capstan/rpc/pki"
	"capstan/scheduler/schedulertest"
)

func TestTheFormatRisesOnlyWhenEveryReplicaReadsIt(t *testing.T) {
	c := newCluster(t, 3)
	later := func(o *Options) { o.newestFormat = fsm.Format + 1 }
	upgrade := func(name string) {
		options := c.options[name]
		later(&options)
		c.options[name] = options
		c.start(name)
	}
	wantFormat := func(want uint32) {
		t.Helper()
		must(c.admin.Transfer(t.Context(), &apipb.TransferRequest{To: "s1"}))
		c.submit(job(1, "true"))
		c.replica("s1").raiseFormat()
		if got := c.replica("s1").fsm.Format(); got != want {
			t.Fatalf("the cluster writes format %d, not %d", got, want)
		}
	}
	c.verify()
	for _, name := range []string{"s1", "s2"} {
		c.stop(name)
		upgrade(name)
		c.verify()
		wantFormat(fsm.Format)
	}
	old := c.options["s3"]
	c.stop("s3")
	wantFormat(fsm.Format)
	upgrade("s3")
	c.eventually("the format has risen", func() bool { return c.replica("s3").fsm.Format() == fsm.Format+1 })
	c.verify()

	c.stop("s3")
	c.refused(c.runUntilItStops(old), "has format version 2, and this binary reads up to 1; run a newer capstan")
	c.start("s3")
	c.verify()
	c.refused(c.add("s4", c.newcomer("s4", func(o *Options) { o.newestFormat = 0 }), false), "reads format versions up to 1")
}

var newFixture = flag.String("new-fixture", "", "write this `folder` of testdata/stored, for a new format version")

// What a version has stored must open in every later one, so a fixture is added for each format and never changed.
func TestWhatEarlierVersionsStoredStillOpens(t *testing.T) {
	if *newFixture != "" {
		t.Run("writing", func(t *testing.T) { writeFixture(t, filepath.Join("testdata/stored", *newFixture)) })
		return
	}
	fixtures := must(filepath.Glob("testdata/stored/*"))
	if len(fixtures) < fsm.Format {
		t.Fatalf("there are %d formats, and the fixtures %v; add one with -new-fixture", fsm.Format, fixtures)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			c := newCluster(t, 1)
			c.stop("s1")
			options, path := c.options["s1"], filepath.Join(fixture, "backup")
			options.DataDir = t.TempDir()
			c.must(os.CopyFS(options.DataDir, os.DirFS(filepath.Join(fixture, "server"))))
			stored, _, err := ReadStoredBackup(options.DataDir)
			c.must(err)
			want := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(fixture, "digest")))))
			if replayed, saved := must(stored.Image.Digest()), must(loadBackup(path).Image.Digest()); replayed != want || saved != want {
				t.Fatalf("the directory gives %s and the backup %s, not %s", replayed, saved, want)
			}

			serves := func() {
				apps := must(c.admin.AllApps(t.Context(), true))
				if newest := apps[len(apps)-1]; newest.GetName() != "after the restore" || newest.GetState() != modelpb.AppState_APP_STATE_KILLED {
					t.Fatalf("the newest app is %v", newest)
				}
				if revoked := must(c.admin.ListRevocations(t.Context(), &apipb.ListRevocationsRequest{})).GetRevocations(); len(revoked) != 1 {
					t.Fatalf("the revocations are %v", revoked)
				}
			}
			c.options["s1"] = options
			c.start("s1")
			serves()
			c.restoreAlone(path, false)
			serves()
		})
	}
}

// writeFixture restores a random workload, logs more of it, and has a real replica add to that.
func writeFixture(t *testing.T, fixture string) {
	c := newCluster(t, 1)
	c.stop("s1")
	workload, draft := schedulertest.NewWorkload(t, 5), fsm.NewImage()
	draft.State = workload.State()
	play := func(steps int) *logpb.Batch {
		for range steps {
			workload.Step()
		}
		batch := &logpb.Batch{Records: workload.Drain().Records}
		draft.Seal(batch, 1)
		return batch
	}
	play(400)
	workload.BeginEpoch(false)
	play(100)
	options := c.options["s1"]
	options.DataDir = filepath.Join(fixture, "server")
	c.must(os.MkdirAll("testdata/stored", 0o755))
	c.must(os.Mkdir(fixture, 0o755))
	c.must(store.Replace(options.DataDir, "s1", func(stored *store.Store) error {
		c.must(writeFirstSnapshot(stored, &fsm.Backup{Image: draft, Index: 2}, "127.0.0.1:7400"))
		for index := range uint64(20) {
			c.must(stored.Log.StoreLog(&raft.Log{Index: 3 + index, Term: 1, Data: must(proto.Marshal(play(40)))}))
		}
		return nil
	}))
	c.options["s1"] = options
	c.start("s1")
	properties := must(c.admin.GetConfig(t.Context(), &apipb.GetConfigRequest{})).GetProperties()
	properties["yarn.scheduler.capacity.maximum-applications"] = "5000"
	must(c.admin.ApplyConfig(t.Context(), &apipb.ApplyConfigRequest{Properties: properties}))
	request := job(1, "echo", "hello")
	request.Name, request.Queue = "after the restore", must(c.admin.AllApps(t.Context(), true))[0].GetQueue()
	must(c.admin.KillApp(t.Context(), &apipb.KillAppRequest{AppId: c.submit(request)}))
	c.must(c.revoke(c.credentials(pki.User, "eve"), ""))
	c.stop("s1")

	backup, _, err := ReadStoredBackup(options.DataDir)
	c.must(err)
	c.must(durable.WriteFile(filepath.Join(fixture, "backup"), func(file *os.File) error { return backup.Write(file) }))
	c.must(os.WriteFile(filepath.Join(fixture, "digest"), []byte(must(backup.Image.Digest())+"\n"), 0o644))
}
