package dev

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A process is one member and its folder.
//
// Its standard input is its own pid file, locked. The kernel lets go of the
// lock the moment that the process dies, reaped or not, and no child of it
// inherits that input. So the lock says whether it runs, and vouches for the pid.
type process struct {
	member
	dir string
}

func (p process) credentialsDir() string { return filepath.Join(p.dir, "credentials") }
func (p process) dataDir() string        { return filepath.Join(p.dir, "data") }
func (p process) logPath() string        { return filepath.Join(p.dir, "log") }
func (p process) pidPath() string        { return filepath.Join(p.dir, "pid") }

// probe reports whether the process runs. Its pid is 0 if not, and for an instant as it starts.
func (p process) probe() (pid int, running bool) {
	file, err := os.Open(p.pidPath())
	if err != nil {
		return 0, false
	}
	defer func() { _ = file.Close() }()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return 0, false
	}
	if _, err := fmt.Fscan(file, &pid); err != nil {
		return 0, true
	}
	return pid, true
}

func (p process) status() Process {
	status := Process{Name: p.Name, Kind: p.Kind, Address: p.API, Log: p.logPath(), DataDir: p.dataDir()}
	status.PID, status.Running = p.probe()
	if p.HTTP != "" {
		status.HTTP = "http://" + p.HTTP
	}
	if p.Console != "" {
		status.Console = "http://" + p.Console
	}
	if len(p.Hadoop) > 0 {
		status.YARNHTTP = "http://" + p.Hadoop[len(p.Hadoop)-1]
	}
	return status
}

func (p process) running() bool {
	_, running := p.probe()
	return running
}

// signalAll signals those that run. Whether it had its effect is for awaitExit to find out.
func signalAll(processes []process, signal syscall.Signal) {
	for _, p := range processes {
		if pid, _ := p.probe(); pid > 0 {
			_ = syscall.Kill(pid, signal)
		}
	}
}

// awaitExit reports whether all of the processes are gone in time.
func awaitExit(processes []process, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); slices.ContainsFunc(processes, process.running); time.Sleep(pollPause) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A launch is one start of a process.
type launch struct {
	process
	// logOffset is where its own lines begin.
	logOffset int64
}

// start runs the current executable, detached. If that ends while this program lives, onExit is told why.
func (p process) start(args []string, harness Harness, onExit func(error)) (launch, error) {
	executable, err := os.Executable()
	if err != nil {
		return launch{}, err
	}
	log, err := os.OpenFile(p.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return launch{}, err
	}
	defer func() { _ = log.Close() }()
	l := launch{process: p}
	if l.logOffset, err = log.Seek(0, io.SeekEnd); err != nil {
		return launch{}, err
	}
	pidFile, err := os.OpenFile(p.pidPath(), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return launch{}, err
	}
	defer func() { _ = pidFile.Close() }()
	// The process is not running, so this waits only for probes.
	if err := syscall.Flock(int(pidFile.Fd()), syscall.LOCK_EX); err != nil {
		return launch{}, err
	}
	child := exec.Command(executable, args...)
	child.Dir, child.Stdin, child.Stdout, child.Stderr = "/", pidFile, log, log
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	started := make(chan error)
	go l.attend(child, harness, started, onExit)
	if err := <-started; err != nil {
		return launch{}, err
	}
	if _, err := fmt.Fprintln(pidFile, child.Process.Pid); err != nil {
		return launch{}, errors.Join(err, child.Process.Kill())
	}
	return l, nil
}

// logged returns the last of what the process has logged since this start, as far as it can be read.
func (l launch) logged() string {
	file, err := os.Open(l.logPath())
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	const most = 1 << 20
	size, _ := file.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(file, max(l.logOffset, size-most), most))
	return string(text)
}

// lastWords picks the line of a log that says why its process ended.
func lastWords(log string) string {
	last := "it logged nothing"
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(line); line != "" {
			last = strings.TrimPrefix(line, "capstan: ")
		}
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			break
		}
	}
	return last
}
