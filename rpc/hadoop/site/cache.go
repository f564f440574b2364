package site

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// maxLookUps bounds the programs and DNS queries that callers can have running at once, for each cache.
	maxLookUps = 8
	// maxCached is above the nodes of any cluster, and the users.
	maxCached      = 1 << 17
	lookUpPatience = 10 * time.Second
	maxOutput      = 64 << 10
)

// A cache remembers the answers to slow questions, whose keys come from unauthenticated callers.
type cache[V any] struct {
	// find also says how long its answer holds.
	find  func(ctx context.Context, key string) (V, time.Duration)
	limit int
	slots chan struct{}

	mu      sync.Mutex
	entries map[string]*entry[V]
}

type entry[V any] struct {
	// ready is closed once value is set.
	ready chan struct{}
	value V
	// expires is zero until then.
	expires time.Time
}

func newCache[V any](find func(context.Context, string) (V, time.Duration)) *cache[V] {
	return &cache[V]{find: find, limit: maxCached, slots: make(chan struct{}, maxLookUps), entries: map[string]*entry[V]{}}
}

// get returns the zero value if ctx ends first. The look-up then goes on, for the next caller.
func (c *cache[V]) get(ctx context.Context, key string) (value V) {
	e := c.current(key)
	if e == nil {
		select {
		case c.slots <- struct{}{}:
			e = c.start(key)
		case <-ctx.Done():
			return value
		}
	}
	select {
	case <-e.ready:
		return e.value
	case <-ctx.Done():
		return value
	}
}

func (c *cache[V]) current(key string) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.currentLocked(key)
}

func (c *cache[V]) currentLocked(key string) *entry[V] {
	if e := c.entries[key]; e != nil && (e.expires.IsZero() || time.Now().Before(e.expires)) {
		return e
	}
	return nil
}

// start takes over the caller's slot.
func (c *cache[V]) start(key string) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.currentLocked(key); e != nil {
		<-c.slots
		return e
	}
	for other := range c.entries {
		if len(c.entries) < c.limit {
			break
		}
		delete(c.entries, other)
	}
	e := &entry[V]{ready: make(chan struct{})}
	c.entries[key] = e
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), lookUpPatience)
		defer cancel()
		value, life := c.find(ctx, key)
		<-c.slots
		c.mu.Lock()
		defer c.mu.Unlock()
		e.value, e.expires = value, time.Now().Add(life)
		close(e.ready)
	}()
	return e
}

// output runs a program without a shell, and returns what it printed even if it fails.
func output(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	var printed boundedText
	cmd.Stdout = &printed
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return string(printed), err
	}
	// It succeeded, but left a child that holds its output open.
	return string(printed), nil
}

type boundedText []byte

func (b *boundedText) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxOutput {
		*b = nil
		return 0, io.ErrShortWrite
	}
	*b = append(*b, p...)
	return len(p), nil
}
