package state

import (
	"cmp"
	"math"
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/resource"
)

// MaxCount is the most containers that one ask can have outstanding.
const MaxCount = math.MaxInt32

// Ask is a request for containers of one size. It is kept for as long as it
// is outstanding or has containers, which take their size from it.
type Ask struct {
	Number    uint32
	Priority  int32
	RequestID int64
	Size      resource.Vector
	Label     string
	// Count is how many containers are still wanted. Reservations do not lower it.
	Count uint32
	// Reservations holds, sorted, the numbers of the nodes reserved for it.
	Reservations []uint32

	containers uint32
}

// Ask returns the ask with a number, or nil.
func (a *App) Ask(number uint32) *Ask { return a.asks[number] }

// OutstandingAt returns the outstanding asks with one key. There is more than
// one only if a replaced ask was put back.
func (a *App) OutstandingAt(priority int32, requestID int64) []*Ask {
	first, _ := slices.BinarySearchFunc(a.Outstanding, &Ask{Priority: priority, RequestID: requestID}, servingOrder)
	last := first
	for last < len(a.Outstanding) && a.Outstanding[last].Priority == priority && a.Outstanding[last].RequestID == requestID {
		last++
	}
	return a.Outstanding[first:last]
}

func servingOrder(a, b *Ask) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.RequestID, b.RequestID), cmp.Compare(a.Number, b.Number))
}

func newAsk(r *logpb.AskSet) *Ask {
	return &Ask{Number: r.GetAsk(), Priority: r.GetPriority(), RequestID: r.GetRequestId(), Size: resource.FromList(r.GetSize()), Label: r.GetLabel()}
}

func (a *Ask) record() *logpb.AskSet {
	return &logpb.AskSet{Ask: a.Number, Count: a.Count, Priority: a.Priority, RequestId: a.RequestID, Size: a.Size.List(), Label: a.Label}
}

func (s *State) setAsk(r *logpb.AskSet) error {
	app, err := s.appIn(r.GetApp(), Pending, Active)
	if err != nil {
		return err
	}
	ask := app.asks[r.GetAsk()]
	switch {
	case r.GetCount() > MaxCount:
		return refuse("count %d is too large", r.GetCount())
	case ask == nil && (r.GetAsk() <= app.LastAsk || slices.ContainsFunc(r.GetSize(), func(amount int64) bool { return amount < 0 })):
		return refuse("ask %d of app %d is unknown or negative", r.GetAsk(), app.Number)
	case ask == nil:
		ask = newAsk(r)
		app.asks[ask.Number], app.LastAsk = ask, ask.Number
	}
	s.setCount(app, ask, r.GetCount())
	return nil
}

// setCount changes how many containers are wanted. An ask that wants none holds no reservation.
func (s *State) setCount(app *App, ask *Ask, count uint32) {
	if (ask.Count == 0) != (count == 0) {
		if at, listed := slices.BinarySearchFunc(app.Outstanding, ask, servingOrder); listed {
			app.Outstanding = slices.Delete(app.Outstanding, at, at+1)
		} else {
			app.Outstanding = slices.Insert(app.Outstanding, at, ask)
		}
	}
	ask.Count = count
	for count == 0 && len(ask.Reservations) > 0 {
		s.dropReservation(s.Node(ask.Reservations[len(ask.Reservations)-1]))
	}
	app.dropIfUnused(ask)
}

func (a *App) dropIfUnused(ask *Ask) {
	if ask.Count == 0 && ask.containers == 0 {
		delete(a.asks, ask.Number)
	}
}
