package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"capstan/cluster"
	"capstan/cmd/capstan/output"
	"capstan/fsm"
)

type versionInfo struct {
	Version      string `json:"version"`
	Commit       string `json:"commit"`
	Go           string `json:"go"`
	Platform     string `json:"platform"`
	NewestFormat uint32 `json:"newest_format"`
}

// thisBuild reads what the Go tool has stamped on the binary, from the checkout's tag or commit.
func thisBuild() versionInfo {
	info := versionInfo{Version: cluster.Version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, NewestFormat: fsm.Format}
	if build, known := debug.ReadBuildInfo(); known {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				info.Commit = setting.Value
			}
		}
	}
	return info
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Show this binary's version", Example: "capstan version -o json", Args: takes()}
	format := addFormatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		info := thisBuild()
		return format.Print(os.Stdout, info, func(t *output.Table) {
			t.Line("capstan %s (%s, %s, format %d)", info.Version, info.Platform, info.Go, info.NewestFormat)
		})
	}
	return cmd
}
