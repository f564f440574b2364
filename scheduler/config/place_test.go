package config

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
)

// caller reads "user:primary,secondary".
func caller(text string) Caller {
	user, groups, _ := strings.Cut(text, ":")
	return Caller{User: user, Groups: items(groups)}
}

// A trip is one submission. Want is a path with a + for each queue to create, or a part of the error.
type trip struct{ who, app, queue, want string }

func checkTrips(t *testing.T, cfg *Config, trips ...trip) {
	t.Helper()
	for _, trip := range trips {
		placement, err := cfg.Place(caller(trip.who), trip.app, trip.queue)
		if err != nil {
			if errors.Is(err, ErrRejected) == errors.Is(err, ErrUnknownQueue) || !strings.Contains(err.Error(), trip.want) || strings.HasPrefix(trip.want, "root") {
				t.Errorf("%v: got %v", trip, err)
			}
			continue
		}
		expect(t, trip.who+" to "+trip.queue, placement.Path+strings.Repeat("+", len(placement.Create)), trip.want)
		for _, d := range placement.Create {
			expect(t, d.Path+" is a leaf", d.Leaf, d.Path == placement.Path)
		}
	}
}

func TestPlaceWithoutRules(t *testing.T) {
	checkTrips(t, grown(t, parsed(t, v2(creators+"root.two.v2.max-queues=3")), "one.ana", "two.bo", "two.team/"),
		trip{want: "root.default"},
		trip{queue: "two", want: "root.two"},
		trip{queue: "bo", want: "root.two.bo"},
		trip{queue: "two.bo", want: "root.two.bo"},
		trip{queue: "two.cy", want: "root.two.cy+"},
		trip{queue: "root.two.ml.cy", want: "root.two.ml.cy++"},
		trip{queue: "root.two.team.ml.cy", want: "it lies 3 levels below root.two"},
		trip{queue: "root.two.a b", want: "cannot be a queue's name"},
		trip{queue: "root.two.*", want: "cannot be a queue's name"},
		trip{queue: "root.two..x", want: "unknown queue"},
		trip{queue: "root.two.bo.x", want: "unknown queue"},
		trip{queue: "root.two" + strings.Repeat(".x", 300), want: "unknown queue"},
		trip{queue: "defualt", want: "did you mean root.default?"},
		trip{queue: "ana", want: "only through a placement rule"},
		trip{queue: "root.one.cy", want: "only through a placement rule"},
	)
}

func TestCreationStopsAtTheParentsLimits(t *testing.T) {
	cfg := parsed(t, v2(creators+`root.two.v2.max-queues=1; queue-mappings=u:%user:one.%user
		root.one.auto-create-child-queue.fail-on-exceeding-parent-capacity=true; root.one.auto-create-child-queue.max-queues=3`))
	checkTrips(t, grown(t, cfg, "two.a"), trip{queue: "two.b", want: "has 1 children already; raise " + prefix + "root.two." + flexibleMaxQueues})
	checkTrips(t, grown(t, cfg, "one.a!", "one.b"), trip{who: "cy", want: "root.one.cy+"})
	checkTrips(t, grown(t, cfg, "one.a!", "one.b!"), trip{who: "cy", want: "is all given out"}, trip{who: "a", want: "root.one.a"})
	checkTrips(t, grown(t, cfg, "one.a", "one.b", "one.c"), trip{who: "di", want: rationMaxQueues})
	checkTrips(t, parsed(t, v2(creators+"root.two.queues=x; root.two.x.capacity=100")), trip{queue: "two.b", want: "have no weights"})
}

func TestLegacyRules(t *testing.T) {
	properties := v2(creators + "root.two.queues=ops; root.two.ops.capacity=1w;" + keyAppMappings + "=nightly:two.%application")
	properties[keyMappings] = "u:ana.k:one.%user,\n g:dev:root.two.%primary_group.%user\n u:bo:%secondary_group"
	checkTrips(t, parsed(t, properties),
		trip{who: "ana.k:dev", want: "root.one.ana_dot_k+"},
		trip{who: "cy:staff,dev", queue: "default", want: "root.two.staff.cy++"},
		trip{who: "bo:two,staff,ops", want: "root.two.ops"},
		trip{who: "bo:staff", app: "nightly", want: "root.default"},
		trip{who: "di", app: "nightly", want: "root.two.nightly+"},
		trip{who: "di", want: "root.default"},
		trip{who: "ana.k", queue: "root.default", want: "root.default"},
	)
	properties[keyMappingsOverride] = "true"
	checkTrips(t, parsed(t, properties), trip{who: "ana.k", queue: "ops", want: "root.one.ana_dot_k+"}, trip{who: "di", queue: "ops", want: "root.two.ops"})
	checkTrips(t, parsed(t, settings(twoLeaves+"queue-mappings=u:%user:%user")),
		trip{who: "a", want: "root.a"},
		trip{who: "cy", want: "by rule u:%user:%user of queue-mappings: unknown queue cy"},
	)
}

func TestJSONRules(t *testing.T) {
	properties := v2(creators + "root.two.queues=ops; root.two.ops.capacity=1w; mapping-rule-format=json; queue-mappings-override.enable=true")
	properties[keyJSONRules] = `{"rules": [
		{"type": "application", "matches": "miner", "policy": "reject"},
		{"type": "user", "matches": "*", "policy": "specified", "create": "false"},
		{"type": "group", "matches": "ops", "policy": "setDefaultQueue", "value": "ops"},
		{"type": "user", "matches": "bo", "policy": "user", "parentQueue": "two", "create": false, "fallbackResult": "reject"},
		{"type": "user", "matches": "cy", "policy": "secondaryGroupUser", "parentQueue": "two", "fallbackResult": "placeDefault"},
		{"type": "group", "matches": "dev", "policy": "custom", "customPlacement": "root.two.dev.%user"},
		{"type": "user", "matches": "*", "policy": "defaultQueue"}]}`
	checkTrips(t, parsed(t, properties),
		trip{who: "ana", app: "miner", queue: "ops", want: "rejected by rule 1 of mapping-rule-json"},
		trip{who: "ana", queue: "ops", want: "root.two.ops"},
		trip{who: "ana", queue: "two.new", want: "root.default"},
		trip{who: "ana:ops", want: "root.two.ops"},
		trip{who: "bo", want: "by rule 4 of mapping-rule-json: there is no queue root.two.bo, and the rule may not create it"},
		trip{who: "cy:dev,ops", want: "root.two.ops"},
		trip{who: "di:dev", want: "root.two.dev.di++"},
	)
}

func TestLoadInlinesTheFileOfRules(t *testing.T) {
	files := fstest.MapFS{"etc/queues.xml": {Data: settings(twoLeaves + "mapping-rule-format=json; mapping-rule-json-file=rules.json").XML()}}
	if _, err := Load(Host{FS: files}, "etc/queues.xml"); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), "cannot read /etc/rules.json") {
		t.Errorf("got %v without the file", err)
	}
	files["etc/rules.json"] = &fstest.MapFile{Data: []byte("\uFEFF" + `{"rules": [{"type": "user", "matches": "*", "policy": "primaryGroup"}]}` + "\r\n")}
	source, err := Load(Host{FS: files}, "etc/queues.xml")
	if err != nil {
		t.Fatal(err)
	}
	checkTrips(t, parsed(t, source.Properties), trip{who: "ana:b", want: "root.b"})
}
