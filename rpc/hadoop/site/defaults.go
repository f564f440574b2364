package site

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"capstan/scheduler/config"
)

// checkDefaults finds what depends on several keys, or on a key that is missing.
func (r *reader) checkDefaults() {
	r.checkTimeline()
	r.checkMaximumAllocation()
	r.checkACLDefault()
	if source := r.Get("yarn.node-labels.configuration-type"); r.isTrue("yarn.node-labels.enabled") && r.Get("capstan.node-labels.added").Value == "" && oneOf(source, "centralized") {
		r.warn(r.Get("yarn.node-labels.enabled"), "is true, but no file holds the labels of hosts; fetch them with `capstan config import`, or set them again with `yarn rmadmin`")
	}
	if s, found := r.first(func(s config.Setting) bool { return strings.HasPrefix(s.Key, "hadoop.proxyuser.") }); found {
		r.warn(s, "and its like have no effect: with simple authentication a caller may act as any user; use --yarn-allow")
	}
	resized := filepath.Join(r.folder, "dynamic-resources.xml")
	if _, err := os.Stat(resized); err == nil {
		r.Warnings = append(r.Warnings, resized+": this file is not read; set the sizes once with `yarn rmadmin -updateNodeResource`, and they last")
	}
}

// checkTimeline refuses version 2, whose masters wait for the ResourceManager to name their collector.
func (r *reader) checkTimeline() {
	versions := r.Get("yarn.timeline-service.versions")
	if versions.Value == "" {
		versions = r.Get("yarn.timeline-service.version")
	}
	if r.isTrue("yarn.timeline-service.enabled") && slices.ContainsFunc(versions.Items(), func(version string) bool { return version[0] == '2' }) {
		r.block(versions, "is %s, but masters would never hear where their timeline collector is; use 1.5, or set yarn.timeline-service.enabled to false", config.Shown(versions.Value))
	}
}

func (r *reader) checkMaximumAllocation() {
	for _, limit := range []struct{ suffix, resource, hadoop string }{{"mb", "memory-mb", "8192"}, {"vcores", "vcores", "4"}} {
		s := r.Get("yarn.scheduler.maximum-allocation-" + limit.suffix)
		if s.Value == "" && r.Get("yarn.resource-types."+limit.resource+".maximum-allocation").Value == "" {
			r.warn(s, "is not set, so a container may be as large as the largest node; set it to %s to keep Hadoop's limit", limit.hadoop)
		}
	}
}

// checkACLDefault speaks only if an ACL keeps somebody out, as nobody notices the difference otherwise.
func (r *reader) checkACLDefault() {
	written := r.Written()
	narrow, found := r.first(func(s config.Setting) bool {
		isACL := s.Key == "yarn.admin.acl" || strings.HasSuffix(s.Key, ".acl_submit_applications") || strings.HasSuffix(s.Key, ".acl_administer_queue")
		return isACL && s.Value != "*"
	})
	if _, set := written["yarn.acl.enable"]; found && !set {
		r.warn(narrow, "and the other ACLs will be enforced on apps, which Hadoop does only if yarn.acl.enable is true; set that to true, or to false to go on as before")
	}
}

func (r *reader) first(matches func(config.Setting) bool) (config.Setting, bool) {
	for _, key := range r.Keys() {
		if s := r.Get(key); matches(s) {
			return s, true
		}
	}
	return config.Setting{}, false
}
