//go:build deploy && linux

package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"capstan/test/hosts/lan"
)

// asServer leaves systemd only its journal and sshd to start, and makes the account of ana, who has sudo and a key for every host.
const asServer = `
mount -t cgroup2 none /sys/fs/cgroup
rm -rf /etc/systemd/system/* /lib/systemd/system/*.wants /lib/systemd/system-generators /var/log/journal /etc/ssh/ssh_host_* /var/lib/prometheus/*/*
# Indexing the manual pages would add ten seconds to each run of dpkg.
rm -f /var/lib/man-db/auto-update
mkdir /etc/systemd/system/multi-user.target.wants
ln -s /lib/systemd/system/systemd-journald.service /lib/systemd/system/ssh.service /etc/systemd/system/multi-user.target.wants
ln -s /dev/null /etc/systemd/system/systemd-journald-audit.socket
printf '[Journal]\nReadKMsg=no\n' > /etc/systemd/journald.conf
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
useradd --create-home --shell /bin/bash ana
echo 'ana ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/ana
install -D -m 600 -t /home/ana/.ssh /real"$keys"/*
echo 'StrictHostKeyChecking accept-new' > /home/ana/.ssh/config
chown -R ana: /home/ana
`

// bootServers starts machines that run the real systemd and sshd, and know each other by name.
func (t test) bootServers(names ...string) (machines []*machine) {
	keys := t.TempDir()
	t.output(exec.Command("sh", "-ec", `cd "$0"; ssh-keygen -q -t ed25519 -N '' -f id_ed25519; cp id_ed25519.pub authorized_keys`, keys))
	network := lan.New(t.T)
	var hosts []lan.Host
	for _, name := range names {
		hosts = append(hosts, network.AddHost(name))
	}
	for _, host := range hosts {
		// Debian gives a host's own name this address.
		known := "127.0.0.1 localhost\n127.0.1.1 " + host.Name
		for _, other := range hosts {
			if other != host {
				known += "\n" + other.Address + " " + other.Name
			}
		}
		cgroup := t.newCgroup()
		setup := "keys=" + quote(keys) + asServer + "echo " + quote(known) + " > /etc/hosts"
		command := strings.Fields("setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio env container=test /lib/systemd/systemd --unit=multi-user.target")
		m := t.boot(host, setup, command, func(attr *syscall.SysProcAttr) {
			attr.UseCgroupFD, attr.CgroupFD = true, int(cgroup.Fd())
			attr.Unshareflags |= syscall.CLONE_NEWCGROUP
		})
		t.Cleanup(func() {
			if t.Failed() {
				journal, _ := m.inside("journalctl", "--lines=25", "--no-pager").CombinedOutput()
				t.Logf("the journal of %s:\n%s", host.Name, journal)
			}
		})
		machines = append(machines, m)
	}
	for _, m := range machines {
		t.eventually("sshd on "+m.Name, func() bool { return m.inside("systemctl", "is-active", "ssh").Run() == nil })
	}
	return machines
}

// newCgroup makes the top of one machine's cgroups, of version 2.
func (t test) newCgroup() *os.File {
	mount, _, _ := strings.Cut(t.output(exec.Command("findmnt", "--noheadings", "--types=cgroup2", "--output=TARGET")), "\n")
	_, own, _ := strings.Cut(t.read("/proc/self/cgroup"), "0::")
	dir, err := os.MkdirTemp(filepath.Join(mount, strings.TrimSpace(own)), "capstan-test-")
	t.check(err)
	file, err := os.Open(dir)
	t.check(err)
	t.Cleanup(func() {
		t.check(file.Close())
		t.eventually(fmt.Sprint(dir, " to be empty"), func() bool { return exec.Command("find", dir, "-type", "d", "-delete").Run() == nil })
	})
	return file
}

// ana runs a script in her home. It must succeed.
func (m *machine) ana(script string) string {
	m.Helper()
	return m.output(m.inside("runuser", "--login", "ana", "--command", "set -e\n"+script))
}

// hand puts a file into ana's home.
func (m *machine) hand(path string) {
	m.Helper()
	cmd := m.inside("runuser", "--login", "ana", "--command", "cat > "+quote(filepath.Base(path)))
	cmd.Stdin = strings.NewReader(m.read(path))
	m.output(cmd)
}
