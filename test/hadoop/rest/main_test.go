//go:build hadoop

// Package rest tests Capstan's web port against PyPI's yarn-api-client, and against the replies of Hadoop's own ResourceManager.
package rest

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"capstan/test/hadoop/stock"
)

//go:embed requirements.txt
var requirements []byte

func TestMain(m *testing.M) { stock.Main(m, installClient) }

// clientFolder is named after the versions that it holds.
func clientFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "capstan", fmt.Sprintf("yarn-api-client-%.6x", sha256.Sum256(requirements))), err
}

func installClient() error {
	folder, err := clientFolder()
	if _, missing := os.Stat(folder); err != nil || missing == nil {
		return err
	}
	// An install that is cut short must not pass for a whole one.
	partial := fmt.Sprint(folder, ".", os.Getpid())
	if printed, err := exec.Command("python3", "-m", "pip", "install", "--quiet", "--target", partial, "--requirement", "requirements.txt").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot install yarn-api-client, which takes python3 and pip: %w\n%s", err, printed)
	}
	return os.Rename(partial, folder)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
