// Package audit is the trail of who asked for which change, and what came of it.
//
// The replica that is called writes a line before it passes the call on, and another with the
// outcome. So it knows the true address, sees every refusal, and needs no quorum. An event holds
// only what its maker has picked from the request, never the request. Start with trail.go.
package audit

import (
	"time"

	"capstan/scheduler"
)

// Outcome is what came of a call. Metrics use the same words.
type Outcome string

// After the first five, it is known whether the call took effect.
const (
	OK Outcome = "ok"
	// Denied is for want of a right, Refused for the cluster's state, and Invalid for the request itself.
	Denied    Outcome = "denied"
	Refused   Outcome = "refused"
	Invalid   Outcome = "invalid"
	Throttled Outcome = "throttled"

	Unavailable Outcome = "unavailable"
	Canceled    Outcome = "canceled"
	Failed      Outcome = "failed"
	// Begun is the outcome of a call's first line.
	Begun Outcome = "begun"
)

// Outcomes lists those that a call can end with.
var Outcomes = []Outcome{OK, Denied, Refused, Invalid, Throttled, Unavailable, Canceled, Failed}

// final reports whether a client would stop trying.
func (o Outcome) final() bool { return o == OK || o == Denied || o == Refused || o == Invalid }

// Unproved is the role of a caller on Hadoop's ports, where anyone can give any name.
const Unproved = "unproved"

// Detail holds the parts of a request that are no secret.
type Detail map[string]string

// Action is what a call asks for.
type Action struct {
	Name   string `json:"action"`
	Target string `json:"target"`
	Detail Detail `json:"detail"`
}

// Event is one line of the trail.
type Event struct {
	// Time is when the call arrived.
	Time     time.Time `json:"time"`
	User     string    `json:"user"`
	Role     string    `json:"role"`
	Source   string    `json:"source"`
	Protocol string    `json:"protocol"`
	Action
	Outcome Outcome `json:"outcome"`
	// Result is what the call made, or why it was refused.
	Result  string `json:"result"`
	Replica string `json:"replica"`
	// RequestID is the same in each try of a call that has one, and Try in the two lines of one try.
	RequestID string `json:"request_id"`
	Try       string `json:"try"`
}

const maxName, maxText = 256, 1024

// clipped bounds all that a caller chooses.
func (e Event) clipped() Event {
	detail := Detail{}
	for key, value := range e.Detail {
		if value != "" {
			detail[key] = scheduler.Clip(value, maxText)
		}
	}
	e.User, e.RequestID = scheduler.Clip(e.User, maxName), scheduler.Clip(e.RequestID, maxName)
	e.Target, e.Result, e.Detail = scheduler.Clip(e.Target, maxText), scheduler.Clip(e.Result, maxText), detail
	return e
}
