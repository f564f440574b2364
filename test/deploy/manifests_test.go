//go:build deploy && linux

package deploy

import (
	"cmp"
	"fmt"
	"strings"
)

// An object has the fields that the test acts on, of any kind of Kubernetes object.
type object struct {
	Kind     string
	Metadata metadata
	Spec     struct {
		ClusterIP                string `yaml:"clusterIP"`
		PublishNotReadyAddresses bool   `yaml:"publishNotReadyAddresses"`
		Selector                 map[string]any
		ServiceName              string `yaml:"serviceName"`
		Replicas                 int
		VolumeClaimTemplates     []struct{ Metadata metadata } `yaml:"volumeClaimTemplates"`
		Template                 struct {
			Metadata metadata
			Spec     podSpec
		}
	}
}

type metadata struct {
	Name   string
	Labels map[string]string
}

type podSpec struct {
	SecurityContext struct {
		RunAsUser  int `yaml:"runAsUser"`
		RunAsGroup int `yaml:"runAsGroup"`
		FSGroup    int `yaml:"fsGroup"`
	} `yaml:"securityContext"`
	InitContainers []containerSpec `yaml:"initContainers"`
	Containers     []containerSpec
	Volumes        []volume
}

type volume struct {
	Name      string
	EmptyDir  *struct{}             `yaml:"emptyDir"`
	ConfigMap struct{ Name string } `yaml:"configMap"`
	Secret    struct {
		SecretName  string `yaml:"secretName"`
		DefaultMode int    `yaml:"defaultMode"`
	}
}

type containerSpec struct {
	Command, Args []string
	Ports         []port
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	StartupProbe    probe `yaml:"startupProbe"`
	LivenessProbe   probe `yaml:"livenessProbe"`
	ReadinessProbe  probe `yaml:"readinessProbe"`
	SecurityContext struct {
		AllowPrivilegeEscalation *bool `yaml:"allowPrivilegeEscalation"`
		ReadOnlyRootFilesystem   bool  `yaml:"readOnlyRootFilesystem"`
		Capabilities             struct{ Drop, Add []string }
	} `yaml:"securityContext"`
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
		ReadOnly  bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
}

type port struct {
	Name          string
	ContainerPort int `yaml:"containerPort"`
}

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

// spec takes the pod's volumes and the values of its fields, by name.
func (c containerSpec) spec(pod podSpec, volumes, fields map[string]string) spec {
	own := c.SecurityContext
	s := spec{
		user: fmt.Sprint(pod.SecurityContext.RunAsUser, ":", pod.SecurityContext.RunAsGroup), entrypoint: c.Command, args: c.Args,
		dropped: own.Capabilities.Drop, added: own.Capabilities.Add, frozen: own.ReadOnlyRootFilesystem,
		noNewPrivileges: own.AllowPrivilegeEscalation != nil && !*own.AllowPrivilegeEscalation,
	}
	var earlier []string
	for _, variable := range c.Env {
		value := cmp.Or(fields[variable.ValueFrom.FieldRef.FieldPath], strings.NewReplacer(earlier...).Replace(variable.Value))
		s.env, earlier = append(s.env, variable.Name+"="+value), append(earlier, "$("+variable.Name+")", value)
	}
	for _, m := range c.VolumeMounts {
		s.mounts = append(s.mounts, mount{source: volumes[m.Name], target: m.MountPath, readOnly: m.ReadOnly})
	}
	return s
}
