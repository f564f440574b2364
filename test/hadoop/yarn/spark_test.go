//go:build hadoop

package yarn

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"capstan/test/hadoop/stock"
)

func TestSpark(t *testing.T) {
	s := start(t, nil, stock.Settings{
		"yarn.nodemanager.aux-services":                         "mapreduce_shuffle",
		"yarn.nodemanager.aux-services.mapreduce_shuffle.class": "org.apache.hadoop.mapred.ShuffleHandler",
	}, hostA, hostB)
	for _, mode := range []string{"client", "cluster"} {
		s.step(mode+" mode", func(s shell) {
			job := s.submitSpark(mode, s.withUI(stock.Settings{"spark.executor.instances": "2"}), 2)
			job.begin(1)
			job.awaitTasks(1)
			// Hadoop's proxy does not start where two ResourceManagers have one host.
			if !*againstStock {
				job.showsItsUI(mode)
			}
			job.play(1)
			job.succeeds()
		})
	}
	s.step("dynamic allocation", growsAndShrinks)
	s.step("MapReduce", countsWords)
}

func growsAndShrinks(s shell) {
	job := s.submitSpark("cluster", stock.Settings{
		"spark.dynamicAllocation.enabled":                 "true",
		"spark.dynamicAllocation.executorIdleTimeout":     "3s",
		"spark.dynamicAllocation.shuffleTracking.timeout": "3s",
	}, 3, 1)
	first := job.play(1)
	job.awaitContainers(nil)
	if second := job.play(2); slices.Contains(first, second[0]) {
		s.Errorf("%s ran a task after it was given back", second[0])
	}
	job.succeeds()
}

func countsWords(s shell) {
	input, output := s.NewFolder("words"), filepath.Join(s.Dir, "counts")
	s.write(filepath.Join(input, "one"), "heave ho heave\n")
	s.write(filepath.Join(input, "two"), "ho heave away\n")
	s.Configure(stock.Config{"mapred-site.xml": {
		"mapreduce.framework.name":           "yarn",
		"mapreduce.application.classpath":    "$HADOOP_CONF_DIR," + strings.ReplaceAll(stock.HadoopClassPath, ":", ","),
		"yarn.app.mapreduce.am.staging-dir":  s.NewFolder("staging"),
		"yarn.app.mapreduce.am.resource.mb":  "1024",
		"yarn.app.mapreduce.am.command-opts": "-Xmx512m",
		// With no history server, a client that misses the master's last moments asks the ResourceManager.
		"mapreduce.jobhistory.address": "",
	}})
	app := strings.TrimSpace(s.Java("capstan.apps.WordCount", input, output).OK())
	counts, err := os.ReadFile(filepath.Join(output, "part-r-00000"))
	s.check(err)
	s.equal("counts", string(counts), "away\t1\nheave\t3\nho\t2\n")
	s.succeededAtFirstAttempt(app, "MAPREDUCE")
}
