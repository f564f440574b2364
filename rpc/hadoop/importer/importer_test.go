package importer

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"capstan/scheduler/config"
)

// tags writes name=value as an element, and leaves other text as it is.
func tags(name string, parts ...string) string {
	var inner strings.Builder
	for _, part := range parts {
		if tag, value, _ := strings.Cut(part, "="); part[0] != '<' {
			part = "<" + tag + ">" + value + "</" + tag + ">"
		}
		inner.WriteString(part)
	}
	closing, _, _ := strings.Cut(name, " ")
	return "<" + name + ">" + inner.String() + "</" + closing + ">"
}

func terms(parts ...string) string {
	return tags("capacities", tags("queueCapacitiesByPartition", parts...))
}

func vector(memory, vcores string) string {
	return tags("queueCapacityVectorInfo",
		tags("capacityVectorEntries", "resourceName=memory-mb", "resourceValue="+memory), tags("capacityVectorEntries", "resourceName=vcores", "resourceValue="+vcores))
}

func leaf(name string, parts ...string) string {
	return tags(`queue xsi:type="capacitySchedulerLeafQueueInfo"`, append([]string{"queueName=" + name, "nodeLabels=*", "userLimit=100", "userLimitFactor=1"}, parts...)...)
}

func report(queues ...string) string {
	return tags("scheduler", tags(`schedulerInfo xsi:type="capacityScheduler"`, terms("capacity=100", "absoluteMaxCapacity=100"), tags("queues", queues...)))
}

// importFrom serves pages by their paths below the API.
func importFrom(t *testing.T, pages map[string]string) (*Result, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, found := pages[strings.TrimPrefix(r.URL.Path, api)]; found && r.FormValue("user.name") == "ann" {
			_, _ = fmt.Fprint(w, page)
		} else {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer server.Close()
	return Import(t.Context(), server.URL+"/cluster/apps", "ann")
}

func expectImport(t *testing.T, pages map[string]string, gap string, want map[string]string) {
	t.Helper()
	r, err := importFrom(t, pages)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for key, value := range r.Properties {
		got[strings.TrimPrefix(key, prefix)] = value
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, _, err := config.Parse(r.Properties); err != nil || !strings.Contains(fmt.Sprint(r.Gaps), gap) {
		t.Errorf("got %v and the gaps %q, want %s", err, r.Gaps, gap)
	}
}

func TestQueuesAndLabelsAreRebuiltFromTheReport(t *testing.T) {
	expectImport(t, map[string]string{
		"scheduler": report(
			leaf("b", terms("capacity=70", "absoluteCapacity=70", "maxCapacity=100"), "maxApplications=6999", "state=DRAINING", "preemptionDisabled=true"),
			leaf("a", terms("capacity=30.000002", "absoluteCapacity=30", "maxCapacity=60.000004"), "maxApplications=5", "orderingPolicyInfo=fair", "userLimitFactor=2",
				tags("queueAcls", tags("queueAcl", "accessType=SUBMIT_APP", "accessControlList= eng"), tags("queueAcl", "accessType=ADMINISTER_QUEUE", "accessControlList= "))),
			leaf("made", terms("capacity=1"), "creationMethod=dynamicFlexible")),
		"/conf":           tags("configuration", tags("property", "name="+prefix+"queue-mappings", "value=u:x:a"), tags("property", "name="+prefix+"root.a.capacity", "value=1")),
		"get-node-labels": tags("nodeLabelsInfo", tags("nodeLabelInfo", "name=gpu"), tags("nodeLabelInfo", "name=spare", "exclusivity=false")),
		"get-node-to-labels": tags("nodeToLabelsInfo", tags("nodeToLabels",
			tags("entry", "key=h:0", tags("value", tags("nodeLabelInfo", "name=gpu"))), tags("entry", "key=i:8041", tags("value", tags("nodeLabelInfo", "name=spare"))))),
	}, "lacks the resource calculator", map[string]string{
		"root.queues": "a,b", "queue-mappings": "u:x:a", "root.b.capacity": "70", "root.b.state": "STOPPED", "root.b.disable_preemption": "true",
		"root.a.capacity": "30", "root.a.maximum-capacity": "60", "root.a.maximum-applications": "5", "root.a.ordering-policy": "fair",
		"root.a.user-limit-factor": "2", "root.a.acl_submit_applications": " eng",
		"capstan.node-labels.added": "gpu=exclusive spare=non-exclusive", "capstan.node-labels.hosts": "h=gpu i:8041=spare",
	})
}

func TestMixedCapacitiesLeaveLegacyMode(t *testing.T) {
	expectImport(t, map[string]string{"scheduler": report(
		leaf("a", terms(vector("1.6777216E7", "10.0%"))),
		leaf("b", terms(vector("2.0w", "2.0w"))),
		leaf("c", terms(vector("33.33000183105469%", "33.33000183105469%"), "maxCapacity=100", "absoluteMaxCapacity=60")),
	)}, "seem to run with", map[string]string{
		"legacy-queue-mode.enabled": "false", "root.queues": "a,b,c", "root.a.capacity": "[memory-mb=16777216,vcores=10%]",
		"root.b.capacity": "2w", "root.c.capacity": "33.33", "root.c.maximum-capacity": "60",
	})
}

func TestStoredSettingsAreTakenWithoutSecrets(t *testing.T) {
	stored := config.Properties{
		prefix + "root.queues": "secret", prefix + "root.secret.capacity": "100", prefix + "root.secret.password": "hush", prefix + "token": "hush", "fs.s3a.key": "hush",
	}
	expectImport(t, map[string]string{"scheduler": report(), "scheduler-conf": string(stored.XML())},
		"left out 2 keys", map[string]string{"root.queues": "secret", "root.secret.capacity": "100"})
}

func TestWhatIsNoCapacitySchedulerIsRefused(t *testing.T) {
	for page, want := range map[string]string{
		tags("scheduler", `<schedulerInfo xsi:type="fairScheduler"/>`): "runs fairScheduler",
		"<html></html>": "does not answer as a ResourceManager",
		"<scheduler>":   "does not answer as a ResourceManager",
	} {
		if _, err := importFrom(t, map[string]string{"scheduler": page}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Import(t.Context(), "file:///etc", ""); !strings.Contains(fmt.Sprint(err), "like http://rm1:8088") {
		t.Errorf("got %v", err)
	}
}
