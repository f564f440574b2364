//go:build hadoop

package yarn

import (
	"os"
	"strings"

	"capstan/test/hadoop/stock"
)

func moves(s shell, app string) {
	s.contains(s.yarn("application", "-changeQueue", "ml", "-appId", app), "Successfully completed move")
	s.hasFields(s.yarn("application", "-status", app), fields{"Queue": "root.ml", "State": "RUNNING"})
	s.hasFields(s.yarn("queue", "-status", "ml"), fields{"Current Capacity": "150.00%"})
	s.hasFields(s.yarn("queue", "-status", "etl"), fields{"Current Capacity": ".00%"})
	s.contains(s.yarnFails("application", "-changeQueue", "nowhere", "-appId", app), "YarnException", "nowhere")
}

func changesPriority(s shell, app string) {
	s.contains(s.yarn("application", "-updatePriority", "7", "-appId", app), "Successfully updated", "priority '7'")
	s.hasFields(s.yarn("application", "-status", app), fields{"Application Priority": "7"})
	s.contains(s.yarn("application", "-updatePriority", "99", "-appId", app), "to cluster max priority OR keeping old priority")
	s.hasFields(s.yarn("application", "-status", app), fields{"Application Priority": "10"})
}

func kills(s shell, app string) {
	s.equal("processes of its containers", s.hasProcesses(app), true)
	s.contains(s.yarn("application", "-kill", app), "Killing application "+app)
	report := s.yarn("application", "-status", app)
	s.hasFields(report, fields{"State": "KILLED", "Final-State": "KILLED"})
	s.contains(parseFields(report)["Diagnostics"], "killed by")
	s.awaitIdleNodes()
	stock.Eventually(s, "its processes to end", func() bool { return !s.hasProcesses(app) })
	s.equal("live applications", s.applications(), []string(nil))
	s.equal("killed applications", s.applications("-appStates", "KILLED"), []string{app})
	s.contains(s.yarn("application", "-kill", app), "has already finished")
}

// hasProcesses reports whether any process works in one of an application's folders.
func (s shell) hasProcesses(app string) bool {
	for _, link := range s.glob("/proc/[0-9]*/cwd") {
		if folder, err := os.Readlink(link); err == nil && strings.Contains(folder, app) {
			return true
		}
	}
	return false
}

func endsLifetime(s shell) {
	app := s.hold("mortal", "etl")
	printed := s.yarn("application", "-updateLifetime", "3600", "-appId", app)
	_, expiry, found := strings.Cut(printed, "New expiry time is ")
	s.equal("an expiry time is printed", found, true)
	s.hasFields(s.yarn("application", "-status", app), fields{"State": "RUNNING", "ExpiryTime": strings.TrimSpace(expiry)})

	s.yarn("application", "-updateLifetime", "3", "-appId", app)
	report := s.awaitFields(fields{"State": "KILLED"}, "application", "-status", app)
	s.contains(parseFields(report)["Diagnostics"], "lifetime")
	s.awaitIdleNodes()
}

func refusesMistakes(s shell) {
	s.contains(s.yarnFails("application", "-status", "application_1_0001"), "doesn't exist in RM")
	s.contains(s.yarnFails("application", "-kill", "application_1_0001"), "doesn't exist in RM")
	s.contains(s.yarnFails("queue", "-status", "nowhere"), "Cannot get queue from RM by queueName = nowhere")
	s.contains(s.run(false, submitClass, []string{"lost", "nowhere", "Holder"}), "YarnException", "nowhere")
}
