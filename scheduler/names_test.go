package scheduler

import "testing"

func TestADefaultNameHoldsNoArgumentOrValue(t *testing.T) {
	for program, want := range map[string]string{
		"./bin/train.py": "train.py", "mysql --password=secret": "mysql", " /bin/curl\thttps://host/secret": "curl", "TOKEN=a/secret": "TOKEN",
	} {
		if got := DefaultName(program); got != want {
			t.Errorf("%q is named %q, want %q", program, got, want)
		}
	}
}
