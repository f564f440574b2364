//go:build deploy && linux

package deploy

import (
	"regexp"
	"strings"
	"testing"
)

func TestTenMinutesAndTheLifeOfThePackage(tt *testing.T) {
	tt.Parallel()
	t := test{tt}
	machines := t.bootServers("desk", "host1", "host2", "host3")
	desk, hosts := machines[0], machines[1:]
	capstan := func(args ...string) string { return desk.ana("capstan " + quote(args...)) }
	desk.hand(t.deb())
	steps := t.manual("Three hosts in ten minutes", "sh")
	printed := desk.ana(strings.Join(steps, ""))
	t.contains(printed, "hello from ana on host", "still here", ":7443/")
	t.awaitWhole(capstan, 3)
	if advice := desk.ana("capstan ui 2>&1"); strings.Contains(advice, "--hosts") {
		t.Errorf("a browser that trusts the CA would still refuse the console: %s", advice)
	}
	t.equal("the replica's version", t.report(capstan, "raft", "status").Replicas[0].Version, t.report(capstan, "version").Version)

	t.eventually("Prometheus to scrape every server", func() bool {
		found, _ := desk.inside("promtool", "query", "instant", "http://localhost:9090", `count(up{job="capstan"} == 1)`).Output()
		return strings.Contains(string(found), "=> 3 ")
	})
	t.contains(desk.root(`exec 3<>/dev/tcp/localhost/9090; printf 'GET /api/v1/rules HTTP/1.0\r\n\r\n' >&3; cat <&3`), "capstan_")
	for _, h := range hosts {
		t.contains(h.root("journalctl -t capstan-server"), "gossip="+h.Address+":7401")
		t.equal("what systemd says of the units", h.root("systemd-analyze verify capstan-server.service capstan-agent.service 2>&1"), "")
		t.equal("the modes", h.root("stat -c '%a %U' /etc/capstan/{server,agent} /var/lib/capstan{,-agent}"), "700 capstan\n700 root\n700 capstan\n711 root")
		t.equal("keys in ana's home", h.root("find /home/ana -name key.pem"), "")
	}
	hosts[0].root("systemd-analyze security --threshold=15 capstan-server.service")
	// Tasks inherit the agent's confinement, which must leave them what programs commonly need.
	capstan("run", "--", "sh", "-ec", "touch ~/file /tmp/file; sudo -n true; setarch -R true; unshare --user true")

	id := capstan("run", "--detach", "--", "sh", "-c", "echo $$ >> /tmp/starts; exec sleep 600")
	starts := func() (all string) {
		for _, h := range hosts {
			all += h.root("for pid in $(cat /tmp/starts); do echo $pid $(cat /proc/$pid/comm); done")
		}
		return all
	}
	t.eventually("the task to start", func() bool { return strings.HasSuffix(starts(), " sleep") })
	before := starts()
	desk.ana(`dpkg-deb -R capstan_*.deb next && rm capstan_*.deb
		sed -i 's/^Version: .*/Version: 999/' next/DEBIAN/control
		echo '# A later default.' | tee -a next/etc/capstan/*.yaml
		dpkg-deb --root-owner-group -Znone -b next capstan_999.deb`)
	desk.ana(regexp.MustCompile(`A=.*\n`).FindString(steps[0]) + t.manual("Upgrading", "sh")[0])
	t.awaitWhole(capstan, 3)
	t.equal("the task after the upgrade", starts(), before)
	t.contains(capstan("app", "status", id), "RUNNING")

	for _, h := range hosts {
		t.contains(h.root("dpkg -s capstan; cat /etc/capstan/server.yaml"), "Version: 999", "\npeers: {host1")
		h.root("dpkg --remove capstan; test -e /etc/capstan/server.yaml")
		t.equal("what still runs", h.root("cat /proc/[0-9]*/comm | grep -E '^(capstan|sleep)' || true"), "")
		h.root("dpkg --purge capstan; id capstan; ls /var/lib/capstan/raft.db /etc/capstan/{server,agent}/key.pem /var/lib/capstan-agent/state")
	}
}

func TestTheArchiveAndTheExampleSettings(tt *testing.T) {
	tt.Parallel()
	t := test{tt}
	host := t.bootServers("host1")[0]
	host.hand(t.archive())
	host.root("cd /home/ana\n" + t.manual("From an archive", "sh")[0])
	host.root(`capstan pki init
		capstan pki issue server host1 --out /etc/capstan/server
		chown -R capstan /etc/capstan/server
		capstan pki issue admin ops
		systemctl start capstan-server
		capstan queue list --servers localhost:7400 --credentials admin-ops --timeout 1m
		systemd-analyze verify capstan-agent.service`)
	t.contains(host.root("cd /etc/capstan; capstan config init; echo "+quote(t.manual("Settings", "yaml")[0])+` > example.yaml
		cd /; capstan server --settings /etc/capstan/example.yaml --check`), "host1=host1:7400,host2=")

	// Each shell finds its completions by itself.
	t.contains(host.root(`XDG_DATA_DIRS=/usr/local/share:/usr/share fish -c 'complete -C "capstan app ki"'`), "kill")
	t.contains(host.root(`. /usr/share/bash-completion/bash_completion; set +e; __load_completion capstan
		COMP_WORDS=(capstan app ki) COMP_CWORD=2 COMP_LINE='capstan app ki' COMP_POINT=14; __start_capstan; echo "${COMPREPLY[@]}"`), "kill")
	t.equal("zsh's function", host.root(`zsh -c 'autoload -U compinit; compinit -u -D; echo $_comps[capstan]'`), "_capstan")
}
