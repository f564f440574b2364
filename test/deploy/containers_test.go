//go:build deploy && linux

package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"capstan/test/hosts/lan"
)

// An engine stands in for Docker or a kubelet. Its image is this machine's Debian, after the Dockerfile's last stage.
type engine struct {
	test
	network *lan.Network
	// names is every container's /etc/hosts, which stands in for DNS. Like a resolver, Go keeps an answer from it for some seconds.
	names     string
	addresses map[string]string

	layers, user string
	entrypoint   []string
}

func (t test) newEngine() *engine {
	e := &engine{test: t, network: lan.New(t.T), names: filepath.Join(t.TempDir(), "hosts"), addresses: map[string]string{}}
	e.publish("localhost", "127.0.0.1")
	dockerfile := strings.ReplaceAll(t.read(checkout, "deploy/container/Dockerfile"), "\\\n", "")
	for line := range strings.Lines(dockerfile[strings.LastIndex(dockerfile, "\nFROM "):]) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "RUN":
			e.layers += "sh -c " + quote(rest) + "\n"
		case "COPY":
			e.layers += "cp " + quote("/real"+t.unpack(t.archive())+"/bin/capstan", strings.Fields(rest)[2]) + "\n"
		case "USER":
			e.user = rest
		case "ENTRYPOINT":
			t.check(json.Unmarshal([]byte(rest), &e.entrypoint))
		case "", "#", "FROM", "EXPOSE", "CMD":
		default:
			t.Fatalf("this test does not know the instruction %s", instruction)
		}
	}
	return e
}

func (e *engine) publish(name, address string) {
	e.addresses[name] = address
	var text string
	for name, address := range e.addresses {
		text += address + " " + name + "\n"
	}
	e.check(os.WriteFile(e.names, []byte(text), 0o644))
}

// A spec is what Compose and Kubernetes both say of a container.
type spec struct {
	// user is UID:GID. It and entrypoint default to the image's.
	user                    string
	entrypoint, args, env   []string
	dropped, added          []string
	noNewPrivileges, frozen bool
	mounts                  []mount
}

type mount struct {
	source, target string
	readOnly       bool
	// fromImage gives an empty volume the owner and mode of the image's folder, as Docker does.
	fromImage bool
}

type container struct {
	*machine
	// as runs a command with the container's user, rights and variables.
	as []string
}

func (e *engine) start(host lan.Host, s spec) container {
	e.Helper()
	setup := e.layers
	for _, m := range append(s.mounts, mount{source: e.names, target: "/etc/hosts", readOnly: true}) {
		setup += fmt.Sprintf("from=%s to=%s\n", quote("/real"+m.source), quote(m.target))
		if m.fromImage {
			setup += `if [ -d "$to" ] && [ -z "$(ls -A "$from")" ]; then chown --reference="$to" "$from"; chmod --reference="$to" "$from"; fi` + "\n"
		}
		setup += `if [ -d "$from" ]; then mkdir -p "$to"; else touch "$to"; fi; mount --bind "$from" "$to"` + "\n"
		if m.readOnly {
			setup += `mount -o remount,bind,ro "$to"` + "\n"
		}
	}
	if s.frozen {
		setup += "mount -o remount,bind,ro /; mount -o remount,bind,ro /tmp\n"
	}
	if s.user == "" {
		s.user = e.user
	}
	if s.entrypoint == nil {
		s.entrypoint = e.entrypoint
	}
	uid, gid, _ := strings.Cut(s.user, ":")
	e.equal("the dropped capabilities", fmt.Sprint(s.dropped, s.noNewPrivileges), "[ALL] true")
	capabilities := strings.ToLower(strings.Join(append([]string{"-all"}, s.added...), ",+"))
	as := slices.Concat([]string{"setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", "--no-new-privs", "--bounding-set", capabilities, "--pdeathsig", "KILL", "env"}, s.env)
	return container{e.boot(host, setup, slices.Concat(as, s.entrypoint, s.args), nil), as}
}

// finish waits for a container that must exit 0, and returns all that it has written.
func (c container) finish() string {
	c.Helper()
	c.check(c.init.Wait())
	return c.read(c.log)
}

// stop ends a container as an engine does, and takes its address away.
func (c container) stop() {
	c.Helper()
	c.check(c.init.Process.Signal(syscall.SIGTERM))
	c.finish()
	c.Unplug()
}

// vanish is the sudden loss of a container's host.
func (c container) vanish() {
	c.Unplug()
	c.kill()
}

func (c container) exec(args ...string) *exec.Cmd { return c.inside(slices.Concat(c.as, args)...) }
