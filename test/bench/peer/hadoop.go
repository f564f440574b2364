package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"capstan/cluster/dev"
	"capstan/rpc/hadoop/site"
)

// HadoopOptions shape a stock cluster.
type HadoopOptions struct {
	// Properties are a plan's, and win over this package's. The labels that they give capacities for
	// are added to the cluster, and a node names its own when it registers.
	Properties map[string]string
	Mode       Mode
	HA         HA
}

// Hadoop is one or two stock ResourceManagers. Only one goroutine may use it.
type Hadoop struct {
	// ConfDir leads clients to them, by rm-id even if there is only one.
	ConfDir string

	java      jvm
	zooKeeper *process
	managers  []*manager
}

// StartHadoop returns once one is active and any other is standby. Their files and logs go in dir.
// They outlive ctx, until Close.
func StartHadoop(ctx context.Context, dir string, o HadoopOptions) (*Hadoop, error) {
	java, err := newJVM(ctx, dir)
	if err != nil {
		return nil, err
	}
	h := &Hadoop{ConfDir: java.confDir(), java: java}
	if err := h.start(ctx, o); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Hadoop) start(ctx context.Context, o HadoopOptions) error {
	settings := overlay(schedulerSettings(o.Mode), serverSettings, map[string]string{
		"hadoop.tmp.dir": h.java.dir, "yarn.node-labels.fs-store.root-dir": "file://" + filepath.Join(h.java.dir, "labels"),
	})
	ids := []string{"rm1"}
	if o.HA != None {
		address, err := h.startZooKeeper(ctx, zooKeeperTickMillis[o.HA])
		if err != nil {
			return err
		}
		ids, settings = append(ids, "rm2"), overlay(settings, recoverySettings, map[string]string{rm + "zk-address": address})
	}
	if o.HA == Tuned {
		settings = overlay(settings, tunedSettings)
	}
	addresses, err := h.placeManagers(ids)
	if err != nil {
		return err
	}
	if err := writeConf(h.ConfDir, overlay(settings, addresses, o.Properties)); err != nil {
		return err
	}
	// One starts after the other, so that the first is active, as clients first assume.
	if err := h.managers[0].start(ctx, h.java, active); err != nil {
		return err
	}
	if err := h.managers[0].addLabels(ctx, o.Properties); err != nil || o.HA == None {
		return err
	}
	return h.managers[1].start(ctx, h.java, standby)
}

// placeManagers returns the settings that give each its ports.
func (h *Hadoop) placeManagers(ids []string) (map[string]string, error) {
	free, err := dev.FreeAddresses(len(ids) * len(site.AddressKeys))
	if err != nil {
		return nil, err
	}
	settings := map[string]string{site.KeyIDs: strings.Join(ids, ",")}
	for _, id := range ids {
		for _, key := range site.AddressKeys {
			settings[key+"."+id], free = free[0], free[1:]
			if len(ids) == 1 {
				settings[key] = settings[key+"."+id]
			}
		}
		h.managers = append(h.managers, &manager{id: id, web: settings[rm+"webapp.address."+id], admin: settings[rm+"admin.address."+id]})
	}
	return settings, nil
}

func (h *Hadoop) startZooKeeper(ctx context.Context, tickMillis int) (string, error) {
	free, err := dev.FreeAddresses(1)
	if err != nil {
		return "", err
	}
	host, port, _ := strings.Cut(free[0], ":")
	file := filepath.Join(h.java.dir, "zoo.cfg")
	text := fmt.Sprintf("tickTime=%d\nmaxSessionTimeout=60000\ndataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\n",
		tickMillis, filepath.Join(h.java.dir, "zookeeper"), host, port)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return "", err
	}
	if h.zooKeeper, err = h.java.serve("zookeeper", zooKeeperFlags, "org.apache.zookeeper.server.ZooKeeperServerMain", file); err != nil {
		return "", err
	}
	return free[0], h.zooKeeper.await(ctx, "ZooKeeper listened", func(context.Context) bool { return listens(free[0]) })
}

// KillActive sends SIGKILL. It first asks which is active, so a failover is timed from its return.
func (h *Hadoop) KillActive() error {
	m, err := h.active(context.Background())
	if err != nil {
		return err
	}
	m.killed = true
	return m.kill()
}

// Restart starts the killed one again, and waits until it is standby. Without HA it is then active, and empty.
func (h *Hadoop) Restart(ctx context.Context) error {
	for _, m := range h.managers {
		if !m.killed {
			continue
		}
		<-m.ended
		if len(h.managers) == 1 {
			return m.start(ctx, h.java, active)
		}
		// It could otherwise win the election itself.
		if _, err := h.active(ctx); err != nil {
			return err
		}
		return m.start(ctx, h.java, standby)
	}
	return errors.New("no ResourceManager has been killed")
}

var histogramTotal = regexp.MustCompile(`(?m)^Total +\d+ +(\d+)$`)

// LiveHeap returns the size of the active one's objects after a full collection, which may outlast a Tuned session.
func (h *Hadoop) LiveHeap(ctx context.Context) (bytes int64, err error) {
	m, err := h.active(ctx)
	if err != nil {
		return 0, err
	}
	printed, err := output(exec.CommandContext(ctx, "jcmd", strconv.Itoa(m.cmd.Process.Pid), "GC.class_histogram"))
	if err != nil {
		return 0, err
	}
	total := histogramTotal.FindSubmatch(printed)
	if total == nil {
		return 0, fmt.Errorf("jcmd printed no total: %.200s", printed)
	}
	return strconv.ParseInt(string(total[1]), 10, 64)
}

// Compiling returns how long the active one's JIT compiler has been at work.
func (h *Hadoop) Compiling(ctx context.Context) (time.Duration, error) {
	m, err := h.active(ctx)
	if err != nil {
		return 0, err
	}
	var reply struct {
		Beans [1]struct{ TotalCompilationTime time.Duration }
	}
	text, err := m.call(ctx, http.MethodGet, "/jmx?qry=java.lang:type=Compilation", nil)
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	return reply.Beans[0].TotalCompilationTime * time.Millisecond, err
}

// Close kills every process, and leaves the files.
func (h *Hadoop) Close() error {
	for _, m := range h.managers {
		stopAll(m.process)
	}
	stopAll(h.zooKeeper)
	return nil
}

// active waits until one is.
func (h *Hadoop) active(ctx context.Context) (found *manager, err error) {
	alive := slices.DeleteFunc(slices.Clone(h.managers), func(m *manager) bool { return m.killed })
	if len(alive) == 0 {
		return nil, errors.New("every ResourceManager has been killed")
	}
	err = alive[0].await(ctx, "a ResourceManager was active", func(ctx context.Context) bool {
		return slices.ContainsFunc(alive, func(m *manager) bool {
			found = m
			return m.is(ctx, active)
		})
	})
	return found, err
}
