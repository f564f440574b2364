package main

import (
	"fmt"
	"strings"
)

// taskScript keeps a record that owes nothing to the cluster's own book-keeping. Its argument is the queue.
const taskScript = `echo "$1 $CAPSTAN_TASK_INDEX began" >> ledger
sleep 2
echo "$1 $CAPSTAN_TASK_INDEX ended" >> ledger
`

// audit returns the number of tasks, if the ledger shows each to have begun and ended once, and nothing else.
func audit(ledger string, jobs []job) (tasks int, err error) {
	times := map[string]int{}
	for line := range strings.Lines(ledger) {
		times[strings.TrimSpace(line)]++
	}
	for _, j := range jobs {
		for task := range j.tasks {
			for _, event := range []string{"began", "ended"} {
				if n := times[fmt.Sprintf("%s %d %s", j.queue, task, event)]; n != 1 {
					return 0, fmt.Errorf("task %d of %s %s %d times, not once", task, j.queue, event, n)
				}
			}
		}
		tasks += j.tasks
	}
	if len(times) != 2*tasks {
		return 0, fmt.Errorf("the ledger has %d lines from tasks that were never asked for", len(times)-2*tasks)
	}
	return tasks, nil
}
