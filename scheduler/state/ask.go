package state

import (
	"cmp"
	"maps"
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
	// Master marks the ask for the master's own container.
	Master bool
	// Strict says that only Places will do.
	Strict bool
	// Places is keyed by the name of a host or rack. Wanted counts those whose count is not zero.
	Places map[string]Place
	Wanted int
	// Count is how many containers are still wanted. Reservations do not lower it.
	Count uint32
	// Reservations holds, sorted, the number of the node of each of its reservations.
	Reservations []uint32

	containers uint32
	// terms is shared by the notices of its grants.
	terms *logpb.AskSet
}

// Place is how many of an ask's containers are wanted on one host or rack.
type Place struct {
	Count uint32
	// Strict, on a rack, says that only the listed hosts will do.
	Strict bool
}

// PlaceRecords lists the ask's places by name.
func (a *Ask) PlaceRecords() (records []*logpb.Place) {
	for _, name := range slices.Sorted(maps.Keys(a.Places)) {
		records = append(records, &logpb.Place{Name: name, Count: a.Places[name].Count, Strict: a.Places[name].Strict})
	}
	return records
}

func (a *Ask) setPlaces(r *logpb.AskSet) {
	a.Strict = r.GetStrict()
	for _, place := range r.GetPlaces() {
		a.setPlace(place.GetName(), Place{Count: place.GetCount(), Strict: place.GetStrict()})
	}
}

func (a *Ask) setPlace(name string, place Place) {
	if a.Places == nil {
		a.Places = map[string]Place{}
	}
	a.Wanted += int(min(place.Count, 1)) - int(min(a.Places[name].Count, 1))
	a.Places[name] = place
}

// countPlaces lowers the counts of the places that a container on a node uses, or raises them again.
func (a *Ask) countPlaces(node *Node, locality logpb.Locality, step int64) {
	if len(a.Places) == 0 {
		return
	}
	for _, name := range []string{node.Spec.GetRack(), node.Place()}[:min(uint32(locality), 2)] {
		if place, listed := a.Places[name]; listed {
			place.Count = uint32(min(max(int64(place.Count)+step, 0), MaxCount))
			a.setPlace(name, place)
		}
	}
}

// Ask returns the ask with a number, or nil.
func (a *App) Ask(number uint32) *Ask {
	// It is nearly always the one that is being served.
	if len(a.Outstanding) > 0 && a.Outstanding[0].Number == number {
		return a.Outstanding[0]
	}
	return a.asks[number]
}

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
	return &Ask{Number: r.GetAsk(), Priority: r.GetPriority(), RequestID: r.GetRequestId(), Size: resource.FromList(r.GetSize()), Label: r.GetLabel(), Master: r.GetMaster()}
}

// record describes the ask without its places.
func (a *Ask) record() *logpb.AskSet {
	return &logpb.AskSet{Ask: a.Number, Count: a.Count, Priority: a.Priority, RequestId: a.RequestID, Size: a.Size.List(), Label: a.Label, Master: a.Master, Strict: a.Strict}
}

// grantTerms describes what never changes about the ask.
func (a *Ask) grantTerms() *logpb.AskSet {
	if a.terms == nil {
		a.terms = a.record()
		a.terms.Count, a.terms.Strict = 0, false
	}
	return a.terms
}

func (s *State) setAsk(r *logpb.AskSet) error {
	app, err := s.appIn(r.GetApp(), Parked, Pending, Active)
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
	ask.setPlaces(r)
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
		app.dropReservation(s.Node(ask.Reservations[len(ask.Reservations)-1]), ask)
	}
	app.dropIfUnused(ask)
}

func (a *App) dropIfUnused(ask *Ask) {
	if ask.Count == 0 && ask.containers == 0 {
		delete(a.asks, ask.Number)
	}
}
