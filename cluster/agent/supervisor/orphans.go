package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// IDVariable is the variable of Spec.Env that tells a container's processes from all others.
const IDVariable = "CAPSTAN_CONTAINER_ID"

// A group is what it takes to find a command's processes after their supervisor has vanished.
type group struct {
	Boot string
	// Leader is also the id of the group and of the session.
	Leader int
	// Started is when the leader did, in ticks since boot.
	Started uint64
	// Mark is an entry of the command's environment.
	Mark string
}

func recordGroup(dir string, leader int, env []string) error {
	// It is there even if it has ended, for it has not been reaped.
	p, err := readProcess(leader)
	if err != nil {
		return err
	}
	mark := IDVariable + "=" + lookupEnv(env, IDVariable)
	return writeJSON(dir, groupFile, group{Boot: bootID(), Leader: leader, Started: p.started, Mark: mark})
}

// killOrphans kills the group's session. Once that is empty its id can go to a
// stranger, so unless the supervisor has only just vanished, a member must
// prove that the session is still the container's.
func (g group) killOrphans(justVanished bool) {
	members := g.members()
	if g.Boot != bootID() || slices.ContainsFunc(members, g.isImpostor) {
		return
	}
	if !justVanished && !slices.ContainsFunc(members, g.isProof) {
		return
	}
	for deadline := time.Now().Add(killPatience); len(members) > 0 && time.Now().Before(deadline); members = g.members() {
		// These fail only for processes that have ended meanwhile.
		_ = syscall.Kill(-g.Leader, syscall.SIGKILL)
		for _, p := range members {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
		time.Sleep(killInterval)
	}
}

func (g group) members() []process {
	// No command has an id this low, and to kill, -1 means every process.
	if g.Leader <= 1 {
		return nil
	}
	return slices.DeleteFunc(listProcesses(), func(p process) bool { return p.session != g.Leader || p.zombie })
}

func (g group) isImpostor(p process) bool { return p.pid == g.Leader && p.started != g.Started }

func (g group) isProof(p process) bool {
	if p.pid == g.Leader {
		return p.started == g.Started
	}
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.pid))
	return err == nil && slices.Contains(strings.Split(string(env), "\x00"), g.Mark)
}

// bootID is empty where the kernel does not tell; start times then have to do.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

// A process is some fields of /proc/PID/stat.
type process struct {
	pid, parent, session int
	started              uint64
	zombie               bool
}

// listProcesses leaves out what it cannot read, such as a process that has just ended.
func listProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, err := readProcess(pid); err == nil {
				all = append(all, p)
			}
		}
	}
	return all
}

func readProcess(pid int) (process, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return process{}, err
	}
	// The fields follow the name, which is in brackets and may hold anything.
	const state, parent, session, started = 0, 1, 3, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started {
		return process{}, fmt.Errorf("/proc/%d/stat has too few fields", pid)
	}
	p := process{pid: pid, zombie: fields[state] == "Z"}
	_, err = fmt.Sscan(fields[parent]+" "+fields[session]+" "+fields[started], &p.parent, &p.session, &p.started)
	return p, err
}
