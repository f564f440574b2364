// Package state is the replicated state of a cluster: its nodes, apps, asks and
// containers.
//
// Apply is the only way to change it. It does integer book-keeping, holds no
// policy, and refuses only what would break an invariant, so a log replays to
// the same state under any later policy. Exported fields are for reading.
package state

import (
	"errors"
	"fmt"
	"slices"

	"capstan/proto/logpb"
	"capstan/scheduler/ids"
	"capstan/scheduler/resource"
	"capstan/scheduler/table"
)

// ErrInvariant marks a record that was refused, and so changed nothing.
var ErrInvariant = errors.New("record would break an invariant")

// State is everything that the replicas agree on.
type State struct {
	// Founded is the cluster's identity, and zero until it has one.
	Founded int64
	// Now is the time of the latest record, in Unix milliseconds.
	Now   int64
	Types resource.Types
	// These five are replaced as a whole, never changed, so clones share them.
	Epochs    []*logpb.Epoch
	Access    *logpb.Access
	TokenKeys *logpb.TokenKeys
	Configs   []*logpb.ConfigVersion
	Queues    []*logpb.DynamicQueue

	LastApp  uint32
	LastNode uint32
	// ManagerChanges counts the times that a NodeManager has become usable, or ceased to be.
	ManagerChanges uint64
	// Warned says when each container that is picked for preemption was first picked.
	Warned map[ids.Container]int64

	nodes      table.Of[Node]
	nodeNumber map[string]uint32
	apps       table.Of[App]
	// promised holds, in order, the app numbers that were given out and are yet to be used.
	promised []uint32
	// forgotten keeps, by queue, what the apps that were forgotten added to the totals.
	forgotten  map[string]*logpb.QueueTotals
	containers containerStore
}

// New returns the state of a cluster with an empty log.
func New() *State {
	return &State{
		Types:      resource.BaseTypes(),
		Warned:     map[ids.Container]int64{},
		nodeNumber: map[string]uint32{},
		forgotten:  map[string]*logpb.QueueTotals{},
	}
}

// Apply carries out one record, whole or not at all. It may keep parts of the record, which must not
// change afterwards, unless that is one of a packing.Scratch's.
func (s *State) Apply(record *logpb.Record) error {
	switch r := record.GetKind().(type) {
	case *logpb.Record_Clock:
		s.Now = max(s.Now, r.Clock)
		return nil
	case *logpb.Record_ContainerAllocated:
		return s.allocate(r.ContainerAllocated)
	case *logpb.Record_ContainerEnded:
		return s.endContainer(r.ContainerEnded)
	case *logpb.Record_ContainerStarted:
		return s.startContainer(r.ContainerStarted)
	case *logpb.Record_ContainerStopping:
		return s.stopContainer(r.ContainerStopping)
	case *logpb.Record_ContainerWarned:
		return s.warn(r.ContainerWarned)
	case *logpb.Record_NodeReserved:
		return s.reserve(r.NodeReserved)
	case *logpb.Record_NodeUnreserved:
		return s.unreserve(r.NodeUnreserved)
	case *logpb.Record_AskSet:
		return s.setAsk(r.AskSet)
	case *logpb.Record_MasterAnswered:
		return s.answerMaster(r.MasterAnswered)
	case *logpb.Record_AppAdded:
		return s.addApp(r.AppAdded)
	case *logpb.Record_AttemptAdded:
		return s.addAttempt(r.AttemptAdded)
	case *logpb.Record_AttemptUnparked:
		return s.promote(r.AttemptUnparked, Parked)
	case *logpb.Record_AttemptActivated:
		return s.promote(r.AttemptActivated, Pending)
	case *logpb.Record_AppChanged:
		return s.changeApp(r.AppChanged)
	case *logpb.Record_BlacklistChanged:
		return s.changeBlacklist(r.BlacklistChanged)
	case *logpb.Record_MasterRegistered:
		return s.registerMaster(r.MasterRegistered)
	case *logpb.Record_AttemptRemoved:
		return s.removeAttempt(r.AttemptRemoved)
	case *logpb.Record_AppRemoved:
		return s.removeApp(r.AppRemoved)
	case *logpb.Record_AppForgotten:
		return s.forgetApp(r.AppForgotten)
	case *logpb.Record_NodeAdded:
		return s.addNode(r.NodeAdded)
	case *logpb.Record_NodeSilence:
		return s.noteSilence(r.NodeSilence)
	case *logpb.Record_NodeRemoved:
		return s.removeNode(r.NodeRemoved)
	case *logpb.Record_NodeForgotten:
		return s.forgetNode(r.NodeForgotten)
	case *logpb.Record_ResourceTypeAdded:
		return s.addType(r.ResourceTypeAdded)
	case *logpb.Record_Configured:
		s.configure(r.Configured)
		return nil
	case *logpb.Record_QueueSet:
		s.Queues = append(s.queuesWithout(r.QueueSet.GetPath()), r.QueueSet)
		return nil
	case *logpb.Record_QueueRemoved:
		s.Queues = s.queuesWithout(r.QueueRemoved)
		return nil
	case *logpb.Record_NodeDrain:
		return s.drainNode(r.NodeDrain)
	case *logpb.Record_GossipKeys:
		s.changeAccess(r.GossipKeys, s.Access.GetRevocations())
		return nil
	case *logpb.Record_Revoked:
		s.revoke(r.Revoked)
		return nil
	case *logpb.Record_AppPromised:
		return s.promise(r.AppPromised)
	case *logpb.Record_DeadlineSet:
		return s.setDeadline(r.DeadlineSet)
	case *logpb.Record_MasterSpoke:
		return s.noteWord(r.MasterSpoke)
	case *logpb.Record_VisitChanged:
		return s.changeVisit(r.VisitChanged)
	case *logpb.Record_TokenKeys:
		s.TokenKeys = r.TokenKeys
		return nil
	case *logpb.Record_EpochBegun:
		return s.beginEpoch()
	case *logpb.Record_Founded:
		if s.Founded != 0 {
			return refuse("the cluster is already founded")
		}
		s.Founded = r.Founded
		return nil
	default:
		return refuse("unknown kind of record")
	}
}

func (s *State) addType(name string) error {
	if len(s.Types) == resource.MaxTypes || slices.Contains(s.Types, name) {
		return refuse("no position for resource type %q", name)
	}
	// Clipping makes append copy, so that clones can share the list.
	s.Types = append(slices.Clip(s.Types), name)
	return nil
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvariant, fmt.Sprintf(format, args...))
}
