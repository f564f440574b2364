package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/resource"
	"capstan/scheduler/state"
)

// Ask is one row of a master's table of asks. Its count replaces the outstanding one.
type Ask struct {
	Priority  int32
	RequestID int64
	// Place is the name of a node or rack, or empty for the row that holds the true total.
	Place string
	Count uint32
	// Strict forbids falling back to this row's level.
	Strict bool
	// Size and Label count on the total's row only.
	Size  resource.Amounts
	Label string
}

// keyChange is all the rows of one call that have one key.
type keyChange struct {
	*logpb.AskSet
	// hasTotal is false if the call only changes places.
	hasTotal bool
}

// applyChanges checks everything before it changes anything.
func (s *Scheduler) applyChanges(a *app, beat Heartbeat) error {
	if len(beat.Asks) > maxPlaces || len(beat.Release) > maxNotices {
		return fmt.Errorf("%w: one call can hold %d asks and %d releases", ErrInvalid, maxPlaces, maxNotices)
	}
	if len(a.Blacklist)+len(beat.Blacklist) > maxBlacklist || len(beat.Unblacklist) > maxBlacklist ||
		slices.ContainsFunc(slices.Concat(beat.Blacklist, beat.Unblacklist), func(name string) bool { return !rackPattern.MatchString(name) }) {
		return fmt.Errorf("%w: a blacklist can hold %d names of nodes and racks, of up to 255 visible characters each", ErrInvalid, maxBlacklist)
	}
	changes, err := s.groupAsks(a, beat.Asks)
	if err != nil {
		return err
	}
	for _, id := range beat.Release {
		if c := s.state.Container(id); c != nil && id.App == a.Number {
			s.release(c)
		}
	}
	for _, change := range changes {
		s.replaceAsk(a, change)
	}
	if len(beat.Blacklist)+len(beat.Unblacklist) > 0 {
		changed := &logpb.BlacklistChanged{App: a.Number, Add: beat.Blacklist, Remove: beat.Unblacklist}
		s.emit(&logpb.Record{Kind: &logpb.Record_BlacklistChanged{BlacklistChanged: changed}})
		for _, ask := range a.Outstanding {
			s.dropUnusable(a, ask)
		}
		a.reopened = true
		s.touchApp(a)
	}
	return nil
}

func (s *Scheduler) groupAsks(a *app, rows []Ask) ([]*keyChange, error) {
	type key struct {
		priority int32
		request  int64
	}
	var changes []*keyChange
	byKey, keys, places := map[key]*keyChange{}, len(a.Outstanding), 0
	for _, ask := range a.Outstanding {
		places += len(ask.Places)
	}
	for _, row := range rows {
		change, existing := byKey[key{row.Priority, row.RequestID}], a.OutstandingAt(row.Priority, row.RequestID)
		if change == nil {
			change = &keyChange{AskSet: &logpb.AskSet{Priority: row.Priority, RequestId: row.RequestID}}
			byKey[key{row.Priority, row.RequestID}], changes = change, append(changes, change)
		}
		if err := s.addRow(a, change, row); err != nil {
			return nil, fmt.Errorf("ask at priority %d: %w", row.Priority, err)
		}
		if row.Place == "" && row.Count > 0 && len(existing) == 0 {
			keys++
		} else if row.Place != "" && (len(existing) == 0 || existing[0].Places[row.Place] == state.Place{}) {
			places++
		}
	}
	if keys > maxAsks || places > maxPlaces {
		return nil, fmt.Errorf("%w: an app can have %d different asks outstanding, with %d hosts and racks in all; use counts instead of one request id for each container",
			ErrRefused, maxAsks, maxPlaces)
	}
	return changes, nil
}

func (s *Scheduler) addRow(a *app, change *keyChange, row Ask) (err error) {
	switch {
	case row.Count > state.MaxCount:
		return fmt.Errorf("%w: the count can be at most %d", ErrInvalid, state.MaxCount)
	case row.Place != "" && (row.Label != "" || !rackPattern.MatchString(row.Place)):
		return fmt.Errorf("%w: the row for %.80q must name a node or rack, and have no label, which belongs on the row for *", ErrInvalid, row.Place)
	case row.Place != "":
		change.Places = append(change.Places, &logpb.Place{Name: row.Place, Count: row.Count, Strict: row.Strict})
		return nil
	}
	if change.hasTotal, change.Count, change.Strict = true, row.Count, row.Strict; row.Count == 0 {
		return nil
	}
	if change.Label, err = s.resolveLabel(a.queue.Queue, cmp.Or(row.Label, a.Spec.GetYarn().GetLabel())); err != nil {
		return err
	}
	size, err := s.containerSize(a.queue.Queue, a.user.kind, change.Label, row.Size)
	change.Size = size.List()
	return err
}

// replaceAsk overwrites a key. With the same size and label the ask lives on, and keeps its reservations.
func (s *Scheduler) replaceAsk(a *app, change *keyChange) {
	existing := slices.Clone(a.OutstandingAt(change.GetPriority(), change.GetRequestId()))
	var kept *state.Ask
	for _, old := range existing {
		if same := old.Size == resource.FromList(change.GetSize()) && old.Label == change.GetLabel(); !change.hasTotal || same && kept == nil {
			kept = cmp.Or(kept, old)
		} else {
			s.setAsk(a, &logpb.AskSet{Ask: old.Number})
		}
	}
	switch {
	case kept != nil && !change.hasTotal:
		s.setAsk(a, &logpb.AskSet{Ask: kept.Number, Count: kept.Count, Strict: kept.Strict, Places: change.GetPlaces()})
	case kept != nil && (kept.Count != change.GetCount() || kept.Strict != change.GetStrict() || len(change.GetPlaces()) > 0):
		s.setAsk(a, &logpb.AskSet{Ask: kept.Number, Count: change.GetCount(), Strict: change.GetStrict(), Places: change.GetPlaces()})
	case kept == nil && change.GetCount() > 0:
		// A master sends only the rows that have changed, so the places outlast a change of size.
		if len(existing) > 0 {
			change.Places = append(existing[0].PlaceRecords(), change.GetPlaces()...)
		}
		change.Ask = a.LastAsk + 1
		s.setAsk(a, change.AskSet)
	}
}
