package main

import "testing"

func TestAuditAcceptsOnlyExactlyOnce(t *testing.T) {
	const good = "q 1 began\nq 0 began\nq 0 ended\nq 1 ended\n"
	jobs := []job{{queue: "q", tasks: 2}}
	if tasks, err := audit(good, jobs); tasks != 2 || err != nil {
		t.Errorf("a good ledger gave %d tasks, %v", tasks, err)
	}
	for name, ledger := range map[string]string{
		"a task began twice":  good + "q 0 began\n",
		"a task never ended":  "q 0 began\nq 0 ended\nq 1 began\n",
		"an unknown task ran": good + "q 2 began\n",
	} {
		if _, err := audit(ledger, jobs); err == nil {
			t.Errorf("%s, and the audit passed", name)
		}
	}
}
