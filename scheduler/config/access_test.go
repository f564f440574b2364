package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const guarded = `root.queues=a,b,c,d; root.a.capacity=25; root.b.capacity=25; root.c.capacity=25; root.d.capacity=25
	root.c.queues=c1; root.c.c1.capacity=100; root.acl_submit_applications= ; root.a.acl_submit_applications=*
	root.b.acl_submit_applications=*; root.c.acl_submit_applications= ; root.d.acl_submit_applications=user_d;`

func where(cfg *Config, allowed func(*Queue, Caller) bool, who Caller) string {
	var names []string
	for _, q := range cfg.Queues {
		if allowed(q, who) {
			names = append(names, q.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestAccessIsInheritedAndOnlyWidens(t *testing.T) {
	const closed, everywhere = "root.acl_administer_queue= ;", "root a b c c1 d"
	for _, c := range []struct{ extra, who, submit, administer string }{
		{closed, "ana", "a b", ""},
		{closed, "user_d", "a b d", ""},
		{closed, "ana:user_d", "a b", ""},
		{closed + "root.c.acl_administer_queue= ops,sre", "ana:dev,sre", "a b c c1", "c c1"},
		{closed + "root.c.acl_administer_queue=bo,ana ops", "ana", "a b c c1", "c c1"},
		{"", "ana", everywhere, ""},
		{"", "*:*", everywhere, ""},
		{"root.acl_administer_queue=bo; yarn.acl.enable=false", "bo", everywhere, ""},
	} {
		cfg := parsed(t, settings(guarded+c.extra))
		who, admin := caller(c.who), Caller{Admin: true}
		expect(t, fmt.Sprint(c), []string{where(cfg, cfg.MaySubmit, who), where(cfg, cfg.MayAdminister, who)}, []string{c.submit, c.administer})
		expect(t, "admin", []string{where(cfg, cfg.MaySubmit, admin), where(cfg, cfg.MayAdminister, admin)}, []string{everywhere, everywhere})
	}
}

func TestCreatedQueuesTakeTheTemplatesACLs(t *testing.T) {
	cfg := grown(t, parsed(t, v2(creators+`root.acl_submit_applications= ; root.acl_administer_queue= ;
		root.one.leaf-queue-template.acl_submit_applications=ana; root.two.v2.parent-template.acl_submit_applications=ana`)),
		"one.x", "two.y", "two.team/", "two.team.z")
	expect(t, "ana", where(cfg, cfg.MaySubmit, caller("ana")), "x team z")
}

func TestAppPriority(t *testing.T) {
	text := twoLeaves + `yarn.cluster.max-application-priority=10; root.a.default-application-priority=4
		root.b.acl_application_max_priority=[user=ana,bo max_priority=3 default_priority=1] [user=cy group=ops max_priority=20 default_priority=6];`
	const refused = -99
	for _, c := range []struct {
		extra, queue, who string
		requested         *int32
		want              int32
	}{
		{"", "a", "di", nil, 4},
		{"", "a", "di", new(int32(0)), 0},
		{"", "a", "di", new(int32(50)), 10},
		{"", "b", "ana", nil, 1},
		{"", "b", "ana", new(int32(3)), 3},
		{"", "b", "ana", new(int32(4)), refused},
		{"", "b", "ana:ops", nil, 1},
		{"", "b", "ana:ops", new(int32(50)), 10},
		{"", "b", "cy", nil, 6},
		{"", "b", "di", nil, refused},
		{"yarn.acl.enable=false", "b", "ana", nil, 0},
		{"yarn.acl.enable=false", "b", "di", new(int32(9)), 9},
	} {
		cfg := parsed(t, settings(text+c.extra))
		got, err := cfg.AppPriority(found(t, cfg, c.queue), caller(c.who), c.requested)
		if errors.Is(err, ErrRejected) {
			got = refused
		}
		expect(t, fmt.Sprint(c), got, c.want)
	}
}
