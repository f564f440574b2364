//go:build deploy && linux

package deploy

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"capstan/test/hosts/lan"
)

// A machine is a host with its own name, processes and copy of this machine's files. What it
// writes goes to memory, and its end takes all its processes along.
type machine struct {
	test
	lan.Host
	init *exec.Cmd
	// log has what its first process writes to stderr.
	log string
}

// enterCopy leaves the real root at /real, for the machine's setup to take from.
const enterCopy = `
mount -t tmpfs none "$0"
cd "$0"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work none root
cd root
mkdir real
mount -t proc none proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro none sys
for dir in dev run tmp; do mount -t tmpfs -o mode=755 none $dir; done
chmod 1777 tmp
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
ln -s /proc/self/fd dev/fd
ln -s pts/ptmx dev/ptmx
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 none dev/pts
pivot_root . real
cd /
hostname "$1"
rm -f /etc/hosts /etc/resolv.conf /etc/hostname /usr/sbin/policy-rc.d
touch /etc/hosts /etc/resolv.conf
`

var standardPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// boot runs setup, as root, and then makes a command the machine's first process.
func (t test) boot(host lan.Host, setup string, command []string, prepare func(*syscall.SysProcAttr)) *machine {
	t.Helper()
	script := enterCopy + setup + "\numount -l /real\necho ready\nshift\nexec \"$@\" >&2"
	m := &machine{test: t, Host: host, log: filepath.Join(t.TempDir(), "log")}
	m.init = host.Command(append([]string{"sh", "-ec", script, t.TempDir(), host.Name}, command...)...)
	log, err := os.Create(m.log)
	t.check(err)
	defer func() { t.check(log.Close()) }()
	m.init.Env, m.init.Stderr = []string{standardPath}, log
	m.init.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL, Setsid: true,
	}
	if prepare != nil {
		prepare(m.init.SysProcAttr)
	}
	printed, err := m.init.StdoutPipe()
	t.check(err)
	t.check(m.init.Start())
	t.Cleanup(func() {
		if m.kill(); t.Failed() {
			text := t.read(m.log)
			t.Logf("%s:\n%s", host.Name, text[max(len(text)-4000, 0):])
		}
	})
	for lines := bufio.NewScanner(printed); lines.Text() != "ready"; {
		if !lines.Scan() {
			t.Fatalf("%s did not start", host.Name)
		}
	}
	return m
}

func (m *machine) kill() {
	_ = m.init.Process.Kill() // It may have ended.
	_ = m.init.Wait()
}

// inside prepares a command that runs on the machine, as root.
func (m *machine) inside(args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"--all", "--target", fmt.Sprint(m.init.Process.Pid), "--", "timeout", fmt.Sprint(patience.Seconds())}, args...)...)
	cmd.Env = []string{standardPath}
	return cmd
}

// root runs a script that must succeed.
func (m *machine) root(script string) string {
	m.Helper()
	return m.output(m.inside("bash", "-ec", script))
}

// quote writes words for a shell.
func quote(words ...string) (line string) {
	for _, word := range words {
		line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return line[1:]
}
