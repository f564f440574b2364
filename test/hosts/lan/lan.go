//go:build linux

// Package lan gives tests hosts of their own, on a network that leads nowhere else. It needs root and iproute2.
package lan

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A Host is a network namespace. That has no name, and lasts only as long as the processes
// in it, which the kernel ends with the test's. So not even a crash can leave one behind.
type Host struct {
	t             *testing.T
	Name, Address string
	// holder is the pid of the process that keeps it in being.
	holder string
}

// A Network is hosts on one bridge. That is in the namespace of Hub, from which clients call.
type Network struct {
	Hub   Host
	hosts int
}

// New makes a network that lasts until the test ends.
func New(t *testing.T) *Network {
	hub := newHost(t, "hub", "10.77.0.254")
	hub.configure("link add lan type bridge", "address add "+hub.Address+"/24 dev lan", "link set lan up")
	return &Network{Hub: hub}
}

// AddHost gives each host an address that no other has had.
func (n *Network) AddHost(name string) Host {
	n.hosts++
	h, link := newHost(n.Hub.t, name, fmt.Sprint("10.77.0.", n.hosts)), fmt.Sprint("to-", n.hosts)
	n.Hub.configure("link add "+link+" type veth peer name eth0 netns "+h.holder, "link set "+link+" master lan up")
	h.configure("address add "+h.Address+"/24 dev eth0", "link set eth0 up")
	return h
}

func newHost(t *testing.T, name, address string) Host {
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if err := holder.Start(); err != nil {
		t.Fatalf("cannot make a network namespace, which takes root: %v", err)
	}
	t.Cleanup(func() { End(holder) })
	h := Host{t: t, Name: name, Address: address, holder: fmt.Sprint(holder.Process.Pid)}
	h.configure("link set lo up")
	return h
}

// End stops a process, whose exit status no longer matters.
func End(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
}

// Command prepares a process on the host.
func (h Host) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"--net", "--target", h.holder, "--"}, args...)...)
	// On TERM an agent takes its containers along.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return cmd
}

// Run returns all that a command prints. It must succeed.
func (h Host) Run(input string, args ...string) string {
	h.t.Helper()
	cmd := h.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	printed, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("on %s, %q with %q: %v\n%s", h.Name, args, input, err, printed)
	}
	return string(printed)
}

// Unplug leaves the host's address silent, as when the host has gone.
func (h Host) Unplug() { h.configure("link set eth0 down") }

func (h Host) configure(lines ...string) { h.Run(strings.Join(lines, "\n")+"\n", "ip", "-batch", "-") }
