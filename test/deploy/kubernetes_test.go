//go:build deploy && linux

package deploy

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"capstan/scheduler/config"
)

var manifests = filepath.Join(checkout, "deploy/kubernetes")

// kubernetes plays the StatefulSet controller, the DNS of headless services and the kubelet.
type kubernetes struct {
	*engine
	objects []object
	// folders has the files of each ConfigMap and Secret, by kind and name.
	folders map[string]string
	claims  string
	pods    map[string]container
}

// apply runs the manual's commands in a folder, with a kubectl that only tells what it was given.
func (t test) apply(dir, binaries string) *kubernetes {
	k := &kubernetes{engine: t.newEngine(), folders: map[string]string{}, claims: t.TempDir(), pods: map[string]container{}}
	cmd := exec.Command("bash", "-ec", "kubectl() { echo kubectl \"$@\"; }\n"+t.manual("Kubernetes", "sh")[0])
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + binaries}
	printed := t.output(cmd)
	var kustomization struct {
		Namespace  string
		Resources  []string
		ConfigMaps []struct {
			Name  string
			Files []string
		} `yaml:"configMapGenerator"`
	}
	t.readYAML(&kustomization, manifests, "kustomization.yaml")
	t.contains(printed, "create namespace "+kustomization.Namespace, "apply -k deploy/kubernetes")
	for _, secret := range regexp.MustCompile(`-n `+kustomization.Namespace+` create secret generic (\S+) --from-file=(\S+)`).FindAllStringSubmatch(printed, -1) {
		k.folders["Secret/"+secret[1]] = filepath.Join(dir, secret[2])
	}
	for _, configMap := range kustomization.ConfigMaps {
		folder := t.TempDir()
		k.folders["ConfigMap/"+configMap.Name] = folder
		for _, file := range configMap.Files {
			key, path, _ := strings.Cut(file, "=")
			t.check(os.WriteFile(filepath.Join(folder, key), []byte(t.read(manifests, path)), 0o600))
		}
	}
	for _, file := range kustomization.Resources {
		for document := range strings.SplitSeq(t.read(manifests, file), "\n---\n") {
			var o object
			t.check(yaml.Unmarshal([]byte(document), &o))
			k.objects = append(k.objects, o)
		}
	}
	return k
}

func (k *kubernetes) find(kind, name string) object {
	at := slices.IndexFunc(k.objects, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if at < 0 {
		k.Fatalf("there is no %s %s", kind, name)
	}
	return k.objects[at]
}

// startPod gives a pod a new address. DNS learns of that only once the pod runs.
func (k *kubernetes) startPod(name string) {
	set := k.find("StatefulSet", name[:strings.LastIndex(name, "-")]).Spec
	host, pod := k.network.AddHost(name), set.Template.Spec
	volumes := map[string]string{}
	for _, claim := range set.VolumeClaimTemplates {
		volumes[claim.Metadata.Name] = filepath.Join(k.claims, claim.Metadata.Name+"-"+name)
		k.output(exec.Command("install", "-d", "-m", "2770", "-g", fmt.Sprint(pod.SecurityContext.FSGroup), volumes[claim.Metadata.Name]))
	}
	for _, v := range pod.Volumes {
		volumes[v.Name] = k.project(v, pod.SecurityContext.FSGroup)
	}
	fields := map[string]string{"metadata.name": name, "status.podIP": host.Address}
	for _, c := range pod.InitContainers {
		k.start(host, c.spec(pod, volumes, fields)).finish()
	}
	k.pods[name] = k.start(host, pod.Containers[0].spec(pod, volumes, fields))
	if service := k.find("Service", set.ServiceName).Spec; service.ClusterIP == "None" && service.PublishNotReadyAddresses {
		k.equal("the service's selector", fmt.Sprint(service.Selector), fmt.Sprint(set.Template.Metadata.Labels))
		k.publish(name+"."+set.ServiceName, host.Address)
	}
}

// project makes a volume with the owners and modes that a kubelet gives it.
func (k *kubernetes) project(v volume, group int) string {
	dir, source, mode := k.TempDir(), k.folders["ConfigMap/"+v.ConfigMap.Name], 0o644
	k.check(os.Chmod(dir, 0o777))
	if v.Secret.SecretName != "" {
		source, mode = k.folders["Secret/"+v.Secret.SecretName], v.Secret.DefaultMode
	}
	if v.EmptyDir == nil {
		k.output(exec.Command("sh", "-ec", fmt.Sprintf(`install -m %o -g %d "${0:?}"/* "$1"`, mode, group), source, dir))
	}
	return dir
}

// probes returns how a server's startup, liveness and readiness probes fare.
func (k *kubernetes) probes(name string) (passed [3]bool) {
	c := k.find("StatefulSet", "capstan-server").Spec.Template.Spec.Containers[0]
	for i, p := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		port := c.Ports[slices.IndexFunc(c.Ports, func(port port) bool { return port.Name == p.HTTPGet.Port })].ContainerPort
		answer, _ := k.network.Hub.Command("bash", "-c",
			fmt.Sprintf(`exec 3<>/dev/tcp/%s/%d && printf 'GET %s HTTP/1.0\r\n\r\n' >&3 && head -1 <&3`, k.pods[name].Address, port, p.HTTPGet.Path)).Output()
		passed[i] = strings.Contains(string(answer), " 200 ")
	}
	return passed
}

func TestKubernetes(tt *testing.T) {
	tt.Parallel()
	t := test{tt}
	dir, binaries := t.TempDir(), t.unpack(t.archive())+"/bin"
	k := t.apply(dir, binaries)
	for _, o := range k.objects {
		for i := range o.Spec.Replicas {
			k.startPod(fmt.Sprint(o.Metadata.Name, "-", i))
		}
	}
	t.equal("the budget's selector", fmt.Sprint(k.find("PodDisruptionBudget", "capstan-server").Spec.Selector["matchLabels"]),
		fmt.Sprint(k.find("StatefulSet", "capstan-server").Spec.Template.Metadata.Labels))
	pods := slices.Sorted(maps.Keys(k.pods))
	agents, servers := pods[:2], pods[2:]
	// As through a forwarded port, the client reaches one server, and can resolve none of their names.
	capstan := func(args ...string) string {
		cmd := k.network.Hub.Command(append([]string{binaries + "/capstan"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{standardPath, "CAPSTAN_SERVERS=" + k.pods[servers[2]].Address + ":7400", "CAPSTAN_CREDENTIALS=admin-ops", "CAPSTAN_TIMEOUT=1m"}
		return t.output(cmd)
	}
	t.awaitWhole(capstan, 2)
	quick := config.Default()
	quick["capstan.dead-node.expiry-interval-ms"] = "3000"
	t.check(os.WriteFile(dir+"/quick.xml", quick.XML(), 0o600))
	capstan("config", "apply", "quick.xml")
	capstan("run", "--", "sh", "-c", "! cat /credentials/key.pem && ! touch /var/lib/capstan-agent/file")

	// A rolling restart.
	for _, name := range servers {
		k.pods[name].stop()
		k.startPod(name)
		t.eventually(name+" to be ready", func() bool { return k.probes(name) == [3]bool{true, true, true} })
	}
	t.awaitWhole(capstan, 2)

	// All servers go without a word, and the agents stay.
	k.pods[servers[0]].vanish()
	k.pods[servers[1]].vanish()
	t.eventually("a lone server to be live and not ready", func() bool { return k.probes(servers[2]) == [3]bool{true, true, false} })
	k.pods[servers[2]].vanish()
	for _, name := range servers {
		k.startPod(name)
	}
	t.awaitWhole(capstan, 2)

	// A silent node is lost within ten minutes only if the leader has seen it die in gossip.
	k.pods[agents[0]].vanish()
	t.eventually("gossip to lose the agent", func() bool {
		return slices.Contains(t.report(capstan, "node", "list").Nodes, node{Name: agents[0], State: "LOST"})
	})
	k.startPod(agents[0])
	t.awaitWhole(capstan, 2)
	t.contains(capstan("run", "-n", "2", "--memory", "3G", "--", "sh", "-c", "echo $USER on $CAPSTAN_NODE"), "ops on capstan-agent-")
}
