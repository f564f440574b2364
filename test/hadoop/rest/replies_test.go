//go:build hadoop

package rest

import (
	"slices"
	"testing"

	"capstan/test/hadoop/stock"
)

// Each partition has one node, so every container has only one place to go.
const plainHost, labelledHost = "127.0.0.2", "127.0.0.3"

func configuration(calculator string) stock.Config {
	const gpu = ".accessible-node-labels.gpu.capacity"
	return stock.Config{
		stock.CapacityScheduler: stock.Scheduler(stock.Settings{
			"resource-calculator": "org.apache.hadoop.yarn.util.resource." + calculator, "maximum-am-resource-percent": "0.25",
			"root.queues": "default,eng", "root.default.capacity": "40", "root.default.maximum-application-lifetime": "2000000000",
			"root.eng.capacity": "60", "root.eng.maximum-capacity": "80", "root.eng.queues": "ml,etl",
			"root.eng.ml.capacity": "3w", "root.eng.ml.user-limit-factor": "2", "root.eng.ml.minimum-user-limit-percent": "50", "root.eng.ml.default-application-priority": "1",
			"root.eng.etl.capacity": "1w", "root.eng.etl.ordering-policy": "fair", "root.eng.etl.acl_submit_applications": "alice,bob ops", "root.eng.etl.maximum-allocation-mb": "2048",
			"root" + gpu: "100", "root.eng" + gpu: "100", "root.eng.ml" + gpu: "1w",
		}),
		stock.YarnSite: {
			"yarn.node-labels.enabled": "true", "yarn.cluster.max-application-priority": "10",
			"yarn.scheduler.maximum-allocation-mb": "8192", "yarn.scheduler.maximum-allocation-vcores": "4",
			// For this long after its start, Hadoop does not lower the maximum allocation to the largest node.
			"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
		},
	}
}

func TestRepliesAreHadoops(t *testing.T) {
	for name, calculator := range map[string]string{"memory": "DefaultResourceCalculator", "dominant": "DominantResourceCalculator"} {
		t.Run(name, func(t *testing.T) {
			var hadoop, capstan leaves
			t.Run("Hadoop", func(t *testing.T) {
				t.Parallel()
				config := configuration(calculator)
				// Without a store, Hadoop does not serve scheduler-conf.
				config[stock.YarnSite]["yarn.scheduler.configuration.store.class"] = "memory"
				hadoop = play(t, stock.StartResourceManager(t, config))
			})
			t.Run("Capstan", func(t *testing.T) {
				t.Parallel()
				capstan = play(t, stock.StartCapstan(t, configuration(calculator)))
			})
			// This runs when both have ended.
			t.Cleanup(func() {
				if t.Failed() {
					return
				}
				t.Logf("compared %d values", len(hadoop))
				for _, difference := range differences(hadoop, capstan, slices.Concat(excuses, excusesBy[name])) {
					t.Error(difference)
				}
			})
		})
	}
}
