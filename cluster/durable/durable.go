// Package durable gives the agent's data directory the synced writes of rpc/durable.
package durable

import "capstan/rpc/durable"

// WriteData makes a private file appear whole and durable, or not at all.
func WriteData(path string, data []byte) error { return durable.WriteData(path, data) }

// Sync makes durable a file, or the names in a directory.
func Sync(path string) error { return durable.Sync(path) }
