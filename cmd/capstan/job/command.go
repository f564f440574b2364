package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"capstan/proto/modelpb"
)

// Command makes what a task runs from the words of a command line. An entry
// of env without a value takes the caller's, and workdir may be relative.
func Command(argv, env []string, workdir string) (*modelpb.Command, error) {
	command := &modelpb.Command{Argv: argv}
	for _, entry := range env {
		key, _, hasValue := strings.Cut(entry, "=")
		if key == "" {
			return nil, fmt.Errorf("--env %.40q has no name; write KEY=VALUE, or KEY to pass your own value", entry)
		}
		if !hasValue {
			value, set := os.LookupEnv(key)
			if !set {
				return nil, fmt.Errorf("--env %.40q is not set in your environment; set it, or write KEY=VALUE", key)
			}
			entry += "=" + value
		}
		command.Env = append(command.Env, entry)
	}
	if workdir != "" {
		var err error
		if command.Workdir, err = filepath.Abs(workdir); err != nil {
			return nil, fmt.Errorf("--workdir %q: %w", workdir, err)
		}
	}
	return command, CheckText(slices.Concat(argv, command.Env, []string{command.Workdir})...)
}

// Localize gives a command the caller's PATH and directory, unless it has its own. That suits agents on the caller's host.
func Localize(command *modelpb.Command) (err error) {
	hasPath := slices.ContainsFunc(command.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	if path := os.Getenv("PATH"); path != "" && !hasPath {
		command.Env = append(command.Env, "PATH="+path)
	}
	if command.Workdir == "" {
		if command.Workdir, err = os.Getwd(); err != nil {
			return fmt.Errorf("the current directory is unusable: %w; name one with --workdir", err)
		}
	}
	return CheckText(append(slices.Clone(command.Env), command.Workdir)...)
}

// CheckText refuses what the API cannot carry.
func CheckText(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("%.60q is not valid UTF-8, which all text sent to the cluster must be; pass other bytes in a file", text)
		}
	}
	return nil
}
