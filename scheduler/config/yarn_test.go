package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestYARNSettings(t *testing.T) {
	expect(t, "defaults", parsed(t, settings(twoLeaves)).YARN, YARN{
		LogAggregationWait: 10 * time.Minute, ResourceTypes: []string{"memory-mb", "vcores"}, ContainerKeyLife: day, NodeKeyLife: day, MasterKeyLife: day,
	})
	cfg := parsed(t, settings(twoLeaves+strings.Join([]string{
		keyLogAggregation + "=true", keyLogAggregationWait + "=5000", keyResourceTypes + "=z, yarn.io/gpu,z", keyLabelSource + "=distributed",
		keyPortInNodeName + "=true", keyMasterBlacklist + "=true", keyContainerKeyLife + "=1801", keyMasterExpiry + "=2d",
	}, ";")))
	expect(t, "set", cfg.YARN, YARN{
		LogAggregation: true, LogAggregationWait: 5 * time.Second, ResourceTypes: []string{"memory-mb", "vcores", "z", "yarn.io/gpu"},
		DistributedLabels: true, PortInNodeName: true, MasterBlacklistShare: 0.2, ContainerKeyLife: 1801 * time.Second, NodeKeyLife: day, MasterKeyLife: 8 * day,
	})
}

func TestYARNSettingsThatAreRefused(t *testing.T) {
	for setting, want := range map[string]string{
		keyNodeKeyLife + "=1800":                  "more than three times " + keyNodeExpiry,
		keyMasterKeyLife + "=0":                   "give a whole number",
		keyLabelSource + "=delegated-centralized": "give centralized or distributed",
		keyExcludePath + "=/etc/exclude":          "a cluster cannot read",
		keyGraces + "=a=soon":                     "in seconds",
		keyAddedLabels + "=gpu":                   "gpu=exclusive",
		keyHostLabels + "=a=x,y":                  "a label is one word",
	} {
		if _, _, err := Parse(settings(twoLeaves + setting)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", setting, err, want)
		}
	}
}

func TestAccessToYARNApplications(t *testing.T) {
	ann, bob := Caller{User: "ann"}, Caller{User: "bob", Groups: []string{"ops"}}
	answers := func(text string, who Caller) [4]bool {
		cfg := parsed(t, settings(twoLeaves+text))
		return [4]bool{cfg.IsYARNAdmin(who), cfg.InAdminACL(who), cfg.MayAdministerYARN(found(t, cfg, "a"), who), cfg.ACLAdmits(" ops", who)}
	}
	narrow := "yarn.admin.acl=root ops; root.acl_administer_queue= ; root.a.acl_administer_queue=bob;"
	expect(t, "defaults", answers("", ann), [4]bool{true, true, true, false})
	expect(t, "not named", answers(narrow, ann), [4]bool{})
	expect(t, "named", answers(narrow, bob), [4]bool{true, true, true, true})
	expect(t, "ACLs off", answers(narrow+"yarn.acl.enable=false", ann), [4]bool{true, false, true, true})
}

func TestLabelsFromCommands(t *testing.T) {
	live := settings(twoLeaves).WithLabels(NodeLabels{
		Exclusive: map[string]bool{"gpu": true, "spare": false},
		Hosts:     map[string]string{"h": "gpu", "h:1": "spare", "h:2": ""},
	})
	cfg := parsed(t, live)
	expect(t, "labels", cfg.Labels, []string{"gpu", "spare"})
	expect(t, "non-exclusive", cfg.NonExclusive, map[string]bool{"spare": true})
	expect(t, "of hosts", []string{cfg.LabelOfHost("h", 1), cfg.LabelOfHost("h", 2), cfg.LabelOfHost("h", 3), cfg.LabelOfHost("i", 1)}, []string{"spare", "", "gpu", ""})

	file := settings(nested)
	expect(t, "a file that says nothing keeps them", parsed(t, file.Over(live)).NodeLabels(), cfg.NodeLabels())
	expect(t, "and does not differ in them", settings(twoLeaves).Differences(live), nil)
	expect(t, "a rollback does not", file.Exactly().Over(live), file)
	expect(t, "differences", settings(twoLeaves+"root.a.capacity=1; "+keyHostLabels+"=").Differences(live), []string{keyHostLabels, prefix + "root.a.capacity"})
}

func TestARefreshTakesOnlyItsPart(t *testing.T) {
	labels := keyAddedLabels + "=gpu=exclusive;"
	live := settings(twoLeaves + labels + keyExcluded + "=old;" + keyAdminACL + "=ann")
	files := &Source{Properties: settings(nested + keyIncluded + "=new;" + keyAddedLabels + "=stale=exclusive")}
	expect(t, "queues", files.Refreshing(Queues, live).Properties, settings(nested+labels+keyExcluded+"=old;"+keyAdminACL+"=ann"))
	expect(t, "hosts", files.Refreshing(HostLists, live).Properties, settings(twoLeaves+labels+keyIncluded+"=new;"+keyAdminACL+"=ann"))
	expect(t, "lists that a whole apply would lift", len(files.Properties.Lifted(live)), 2)
	expect(t, "admins", files.Refreshing(AdminACL, live).Properties, settings(twoLeaves+labels+keyExcluded+"=old"))
}
