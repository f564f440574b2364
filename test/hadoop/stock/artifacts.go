package stock

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Each home has the folder jars, with links into Maven's repository, and apps.jar, with the test applications.
var (
	hadoopHome = inApps("hadoop", "target")
	sparkHome  = inApps("spark", "target")
)

// HadoopClassPath has Hadoop and the applications under apps/hadoop.
var HadoopClassPath = filepath.Join(hadoopHome, "apps.jar") + ":" + filepath.Join(hadoopHome, "jars", "*")

// SparkJobs is the jar with the jobs under apps/spark.
var SparkJobs = filepath.Join(sparkHome, "apps.jar")

// fetch has Maven download Apache's jars and build the applications, unless nothing has changed since it last did.
func fetch() (err error) {
	// Several test packages may start at once.
	lock, err := os.Open(inApps("pom.xml"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	stamp := inApps("target", "built")
	if built, err := os.Stat(stamp); err == nil {
		if changed, err := changedSince(built.ModTime()); err != nil || !changed {
			return err
		}
	}
	if err := runForError(exec.Command("mvn", "-q", "-B", "-f", inApps("pom.xml"), "package")); err != nil {
		return err
	}
	for _, home := range []string{hadoopHome, sparkHome} {
		if err := linkJars(home); err != nil {
			return err
		}
	}
	return os.WriteFile(stamp, nil, 0o600)
}

func changedSince(built time.Time) (changed bool, err error) {
	err = filepath.Walk(inApps(), func(_ string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if info.Name() == "target" {
			return fs.SkipDir
		}
		changed = changed || info.ModTime().After(built)
		return nil
	})
	return changed, err
}

// linkJars gathers a class path in one folder, as distributions have it and as Spark's launcher expects.
func linkJars(home string) error {
	classPath, err := os.ReadFile(filepath.Join(home, "classpath"))
	if err != nil {
		return err
	}
	folder := filepath.Join(home, "jars")
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for _, jar := range filepath.SplitList(string(classPath)) {
		if err := os.Symlink(jar, filepath.Join(folder, filepath.Base(jar))); err != nil {
			return err
		}
	}
	return nil
}
