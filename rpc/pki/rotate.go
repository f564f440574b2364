package pki

import (
	"fmt"
	"os"
	"path/filepath"

	"capstan/rpc/durable"
)

// A Step of replacing an authority. Every holder must have the result of one before the next is taken.
type Step string

// The steps, in order.
const (
	// Start makes a new authority, and trusts it beside the old.
	Start Step = "start"
	// Switch makes the new one sign.
	Switch Step = "switch"
	// Finish stops trusting the old one.
	Finish Step = "finish"
)

func (a *Authority) nextStep() Step {
	switch {
	case len(a.trusted) == 1:
		return Start
	case a.cert == a.trusted[0]:
		return Switch
	default:
		return Finish
	}
}

// Rotate takes a step in an authority's folder. Each ends with one rename, so that an interrupted one can be repeated.
func Rotate(dir string, step Step) error {
	a, err := LoadAuthority(dir)
	if err != nil {
		return err
	}
	if due := a.nextStep(); step != due {
		return fmt.Errorf("the next step for %s is `capstan pki rotate %s`, not %s", dir, due, step)
	}
	switch step {
	case Start:
		next, err := NewAuthority()
		if err != nil {
			return err
		}
		keyPEM, err := encodeKey(next.key)
		if err != nil {
			return err
		}
		return writeFiles(dir, []file{{nextKeyFile, keyPEM, secret}, {authorityCertFile, encodeCertificates(a.cert, next.cert), public}}, durable.WriteFile)
	case Switch:
		if _, _, _, err := readPair(dir, authorityCertFile, nextKeyFile); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(dir, nextKeyFile), filepath.Join(dir, authorityKeyFile)); err != nil {
			return err
		}
		return durable.Sync(dir)
	default:
		return writeFiles(dir, []file{{authorityCertFile, encodeCertificates(a.cert), public}}, durable.WriteFile)
	}
}
