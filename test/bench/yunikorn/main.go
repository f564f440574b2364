// Yunikorn reads a plan from stdin, runs it on Apache YuniKorn's core, and prints the result.
//
// It is a module of its own, to keep YuniKorn out of the product's. ../peer/README.md gives the reasons for its settings.
package main

import (
	"encoding/json"
	"log"
	"os"
	"runtime/debug"

	"capstan/test/bench/plan"
)

const (
	fillSeconds = 90
	// gcPercent spends memory to keep the collector off the two cores.
	gcPercent = 800
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("yunikorn: ")
	debug.SetGCPercent(gcPercent)
	p := &plan.Plan{}
	check(json.NewDecoder(os.Stdin).Decode(p))
	check(json.NewEncoder(os.Stdout).Encode(measure(p)))
}

func measure(p *plan.Plan) (result plan.Result) {
	d, never := newDriver(p), func() bool { return false }
	d.drive(fillSeconds, d.books.Filled)
	filled := d.books.Filled()
	if filled {
		d.drive(p.WarmUpSeconds, never)
	} else {
		log.Printf("the windows of %s have not filled in %d s, so grants alone are counted", p.Name, fillSeconds)
	}
	granted, released := d.books.Granted, d.books.Released
	result.Seconds = d.drive(p.Seconds, never)
	if result.Allocations = d.books.Granted - granted; filled {
		result.Allocations = min(result.Allocations, d.books.Released-released)
	}
	result.HeldByApp = d.books.HeldByApp()
	d.quiesce()
	result.Held, result.Counted, result.OverCommits = d.books.Granted-d.books.Released, d.core.countContainers(), d.books.OverCommits
	return result
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
