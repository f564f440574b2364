//go:build deploy && linux

package deploy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type service struct {
	Entrypoint, Command, Volumes, Profiles []string
	Environment                            map[string]string
	User, Hostname, Restart                string
	ReadOnly                               bool     `yaml:"read_only"`
	CapDrop                                []string `yaml:"cap_drop"`
	CapAdd                                 []string `yaml:"cap_add"`
	SecurityOpt                            []string `yaml:"security_opt"`
	Healthcheck                            struct{ Test []string }
}

type compose struct {
	*engine
	Services map[string]service
	volumes  string
}

// spec describes a service's container. args take the place of its command.
func (c compose) spec(name string, args ...string) spec {
	from := c.Services[name]
	s := spec{
		user: from.User, entrypoint: from.Entrypoint, args: from.Command, frozen: from.ReadOnly,
		dropped: from.CapDrop, added: from.CapAdd, noNewPrivileges: slices.Contains(from.SecurityOpt, "no-new-privileges:true"),
	}
	if args != nil {
		s.args = args
	}
	for key, value := range from.Environment {
		s.env = append(s.env, key+"="+value)
	}
	for _, volume := range from.Volumes {
		parts := strings.Split(volume, ":")
		m := mount{source: filepath.Join(checkout, "deploy/compose", parts[0]), target: parts[1], readOnly: strings.HasSuffix(volume, ":ro")}
		if !strings.HasPrefix(volume, ".") {
			m.source, m.fromImage = filepath.Join(c.volumes, parts[0]), true
			c.check(os.MkdirAll(m.source, 0o755))
		}
		s.mounts = append(s.mounts, m)
	}
	return s
}

// up makes every container anew, each at a new address, and waits until they are healthy.
func (c compose) up() map[string]container {
	c.start(c.network.AddHost("credentials"), c.spec("credentials")).finish()
	running := map[string]container{}
	for name, s := range c.Services {
		if s.Restart != "" {
			host := c.network.AddHost(cmp.Or(s.Hostname, "0123456789ab"))
			c.publish(name, host.Address)
			running[name] = c.start(host, c.spec(name))
		}
	}
	for name, daemon := range running {
		if check := c.Services[name].Healthcheck.Test; check != nil {
			c.eventually(name+" to be healthy", func() bool { return daemon.exec(check[1:]...).Run() == nil })
		}
		c.equal("the CA's key in "+name, daemon.root("find /credentials /volumes /var/lib/capstan* -name ca.key 2>/dev/null || true"), "")
		daemon.root("test -s /credentials/ca.crt")
	}
	return running
}

func TestCompose(tt *testing.T) {
	tt.Parallel()
	t := test{tt}
	c := compose{engine: t.newEngine(), volumes: t.TempDir()}
	var file struct{ Services map[string]service }
	t.readYAML(&file, checkout, "deploy/compose/compose.yaml")
	c.Services = file.Services

	var running map[string]container
	var printed string
	for line := range strings.Lines(t.manual("Compose", "sh")[0]) {
		if rest, isRun := strings.CutPrefix(line, "docker compose run --rm "); isRun {
			words := strings.Fields(rest)
			printed += c.start(c.network.AddHost(words[0]), c.spec(words[0], words[1:]...)).finish()
		} else {
			t.equal("the manual's command", line, "docker compose up --build --wait\n")
			running = c.up()
		}
	}
	t.contains(printed, "ops\n", "server-3", "https://localhost:744")

	idle := c.spec("cli", "infinity")
	idle.entrypoint = []string{"sleep"}
	cli := c.start(c.network.AddHost("cli"), idle)
	capstan := func(args ...string) string { return t.output(cli.exec(append([]string{"capstan"}, args...)...)) }
	t.awaitWhole(capstan, 2)
	running["agent-1"].root("test -s /credentials/key.pem")
	capstan("run", "--name", "keys-are-hidden", "--", "sh", "-c", "! cat /credentials/key.pem")

	running["server-1"].stop()
	running["server-2"].stop()
	t.eventually("a server without a quorum to be unhealthy", func() bool {
		return running["server-3"].exec(c.Services["server-3"].Healthcheck.Test[1:]...).Run() != nil
	})
	for _, name := range []string{"server-3", "agent-1", "agent-2"} {
		running[name].stop()
	}
	c.up()
	t.awaitWhole(capstan, 2)
	t.contains(capstan("app", "list", "--all"), "keys-are-hidden")
	t.equal("a task's output", capstan("run", "echo", "back"), "back")
}
