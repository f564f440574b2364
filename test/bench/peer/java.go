package peer

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A jvm starts Java programs that keep their files in one folder.
type jvm struct{ dir, classPath, hostsFlag string }

func newJVM(ctx context.Context, dir string) (j jvm, err error) {
	if j.dir, err = filepath.Abs(dir); err != nil {
		return j, err
	}
	if err := os.MkdirAll(j.confDir(), 0o755); err != nil {
		return j, err
	}
	if j.classPath, err = buildJava(ctx); err != nil {
		return j, err
	}
	j.hostsFlag, err = keepFromDNS(j.dir)
	return j, err
}

func (j jvm) confDir() string { return filepath.Join(j.dir, "conf") }

func (j jvm) command(ctx context.Context, flags []string, classAndArgs ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "java", slices.Concat(flags, []string{j.hostsFlag, "-Djava.io.tmpdir=" + j.dir}, classAndArgs)...)
	cmd.Dir, cmd.Env = j.dir, append(os.Environ(), "CLASSPATH="+j.confDir()+":"+j.classPath)
	return cmd
}

// serve starts a program that only a kill ends.
func (j jvm) serve(name string, flags []string, classAndArgs ...string) (*process, error) {
	return start(j.command(context.Background(), flags, classAndArgs...), filepath.Join(j.dir, name+".log"))
}
