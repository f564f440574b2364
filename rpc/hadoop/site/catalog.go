package site

import (
	"slices"
	"strings"

	"capstan/scheduler/config"
)

const (
	rm = "yarn.resourcemanager."

	keyWebUser = "hadoop.http.staticuser.user"

	stay = "or stay with Hadoop"
)

// A feature is something of Hadoop's that Capstan lacks.
type feature struct {
	key string
	// notice says what would happen, and the way out.
	notice string
	// harmless lists the values, or the last parts of the class names, that leave the feature off.
	harmless []string
}

func lacks(key, notice string, harmless ...string) feature { return feature{key, notice, harmless} }

// blockers would weaken a protection, fail jobs, or run them elsewhere than meant.
var blockers = []feature{
	lacks("hadoop.security.authentication", "Capstan's Hadoop ports have only simple authentication; set it to simple, "+stay, "simple"),
	lacks("hadoop.security.authorization", "the service ACLs of hadoop-policy.xml would not be checked; set it to false and use --yarn-allow, "+stay, "false"),
	lacks("hadoop.rpc.protection", "calls would be neither signed nor encrypted; set it to authentication, "+stay, "authentication"),
	lacks("hadoop.security.saslproperties.resolver.class", "calls would be neither signed nor encrypted; remove it, "+stay, "SaslPropertiesResolver"),
	lacks("hadoop.security.sasl.mechanism", "tokens work only with DIGEST-MD5; remove it, "+stay, "DIGEST-MD5"),
	lacks("hadoop.security.secret-manager.key-generator.algorithm", "tokens are signed with HmacSHA1, and NodeManagers would reject them; remove it, "+stay, "HmacSHA1"),
	lacks("hadoop.security.secret-manager.key-length", "the keys that sign tokens have 256 bits; remove it, "+stay, "64", "128", "160", "192", "256"),
	lacks("yarn.authorization-provider", "only the ACLs in these files would be checked; put its rules there, and remove it", "ConfiguredYarnAuthorizer"),
	lacks("yarn.scheduler.configuration.mutation.acl-policy.class", "changes of queues would be checked against yarn.admin.acl alone; remove it", "DefaultConfigurationMutationACLPolicy"),

	lacks("yarn.http.policy", "the web port has only plain HTTP; set it to HTTP_ONLY, "+stay, "HTTP_ONLY"),
	lacks(rm+"application-https.policy", "masters get no certificates, and their pages are fetched in plain HTTP; set it to NONE, "+stay, "NONE"),
	lacks("hadoop.http.authentication.type", "the web port authenticates nobody; set it to simple, "+stay, "simple"),
	lacks("hadoop.http.authentication.simple.anonymous.allowed", "the web port would answer callers who give no name; remove it and use --yarn-allow", "true"),
	lacks("hadoop.http.filter.initializers", "no filter runs on the web port; remove it from the servers' folder",
		"StaticUserWebFilter", "AuthenticationFilterInitializer", "RMAuthenticationFilterInitializer", "HttpCrossOriginFilterInitializer"),
	lacks("hadoop.security.instrumentation.requires.admin", "/jmx would be open to all who may connect; set it to false and use --yarn-allow", "false"),
	lacks("yarn.webapp.filter-entity-list-by-user", "every user would see every app in lists; set it to false, "+stay, "false"),
	lacks(rm+"display.per-user-apps", "every user would see every app in lists; set it to false, "+stay, "false"),
	lacks("yarn.webapp.enable-rest-app-submissions", "the web port would take apps from all who may connect; remove it and use --yarn-allow", "true"),

	lacks(rm+"scheduler.class", "Capstan is the Capacity Scheduler; convert the queues, as `yarn fs2cs` does, and remove it", "CapacityScheduler"),
	lacks("yarn.scheduler.configuration.store.class", "the queues are in a store that Capstan cannot read; fetch them with `capstan config import`, and remove it", "file"),
	lacks(rm+"configuration.provider-class", "Capstan reads only local files; copy them into this folder, and remove it", "LocalConfigurationProvider"),
	lacks("yarn.federation.enabled", "Capstan cannot be a sub-cluster; set it to false, "+stay, "false"),
	lacks("yarn.nodemanager.amrmproxy.enabled", "masters must reach the servers themselves; set it to false", "false"),
	lacks("yarn.nodemanager.distributed-scheduling.enabled", "there are no opportunistic containers; set it to false", "false"),
	lacks(rm+"opportunistic-container-allocation.enabled", "there are no opportunistic containers; have jobs ask for guaranteed ones, and set it to false", "false"),
	lacks(rm+"placement-constraints.handler", "jobs with placement constraints would fail; have them use labels or hosts, and set it to disabled", "disabled"),
	lacks(rm+"reservation-system.enable", "advance bookings would fail; give their jobs a queue, and set it to false", "false"),
	lacks(rm+"resource-profiles.enabled", "jobs that name a profile would fail; have them give sizes, and set it to false", "false"),
	lacks(rm+"submission-preprocessor.enabled", "apps would not get their queue, label or tags by host; use placement rules, and set it to false", "false"),
	lacks(rm+"application-master-service.processors", "no Java class runs in Capstan; remove it"),
	lacks("yarn.webapp.api-service.enable", "there is no API for YARN services; set it to false, "+stay, "false"),
}

// differences change something that an operator may miss, but that jobs do not depend on.
var differences = []feature{
	lacks(rm+"recovery.enabled", "Capstan keeps its own state, and cannot read the ResourceManager's; let running apps finish before the move", "false"),
	lacks(rm+"ha.automatic-failover.enabled", "Raft always fails over by itself; `capstan raft transfer` moves the leader by hand", "true"),
	lacks("yarn.node-labels.fs-store.root-dir", "Capstan cannot read that store; fetch its labels with `capstan config import`"),
	lacks(rm+"node-labels.am.default-node-label-expression", "a master without a label takes its queue's default; set that, or have jobs name the label"),
	lacks("yarn.nodemanager.node-attributes.provider", "node attributes are ignored; use labels"),
	lacks("yarn.scheduler.app-placement-allocator.class", "no Java class runs in Capstan; remove it"),
	lacks(rm+"scheduler.autocorrect.container.allocation", "a master that asks for too much must give the surplus back itself", "false"),
	lacks(rm+"nodemanagers.heartbeat-interval-scaling-enable", "every node has the same heartbeat interval", "false"),
	lacks(rm+"nodemanager.minimum.version", "a NodeManager of any version may register; use the include list", "NONE"),
	lacks(rm+"resource-tracker.nm.ip-hostname-check", "a NodeManager may register under a name that does not resolve; use the include list", "false"),
	lacks(rm+"proxy-user-privileges.enabled", "Capstan neither fetches nor renews delegation tokens", "false"),
	lacks("yarn.web-proxy.address", "tracking URLs lead to the servers' own /proxy; remove it from every host, and stop that daemon"),
	lacks("yarn.webapp.ui2.enable", "Hadoop's web pages are not served, only its REST API", "false"),
	lacks(rm+"webapp.cross-origin.enabled", "pages of other sites cannot call the web port; call it from their servers", "false"),
	lacks("yarn.system-metrics-publisher.enabled", "Capstan publishes nothing to the timeline service; jobs still can", "false"),
	lacks(rm+"system-metrics-publisher.enabled", "Capstan publishes nothing to the timeline service; jobs still can", "false"),
	lacks("yarn.timeline-service.generic-application-history.enabled", "no new app reaches that history; Capstan remembers "+rm+"max-completed-applications", "false"),
}

func (r *reader) checkCatalog() {
	check := func(features []feature, report func(config.Setting, string, ...any)) {
		for _, f := range features {
			if s := r.Get(f.key); !oneOf(s, f.harmless...) {
				report(s, "is %s, but %s", config.Shown(s.Value), f.notice)
			}
		}
	}
	check(blockers, r.block)
	check(differences, r.warn)
}

// oneOf reports whether a setting is unset, or has only the given values or Hadoop's classes of those names.
func oneOf(s config.Setting, values ...string) bool {
	return !slices.ContainsFunc(s.Items(), func(item string) bool {
		if strings.HasPrefix(item, "org.apache.hadoop.") {
			item = item[strings.LastIndex(item, ".")+1:]
		}
		return !slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, item) })
	})
}
