package fsm

import (
	"bytes"
	"cmp"
	"container/heap"
	"maps"
	"slices"

	"capstan/proto/logpb"
)

// Receipts remembers how writes were answered, until they expire.
type Receipts struct {
	byKey    map[receiptKey]*logpb.Receipt
	perUser  map[string]int
	byExpiry expiryHeap
}

type receiptKey struct{ user, id string }

func newReceipts() Receipts {
	return Receipts{byKey: map[receiptKey]*logpb.Receipt{}, perUser: map[string]int{}}
}

func (r *Receipts) clone() Receipts {
	return Receipts{byKey: maps.Clone(r.byKey), perUser: maps.Clone(r.perUser), byExpiry: slices.Clone(r.byExpiry)}
}

// Find returns the receipt of a user's write, or nil.
func (r *Receipts) Find(user string, id []byte) *logpb.Receipt {
	return r.byKey[receiptKey{user, string(id)}]
}

// Held counts a user's receipts.
func (r *Receipts) Held(user string) int { return r.perUser[user] }

// Add remembers a receipt. The first for a write stands.
func (r *Receipts) Add(receipt *logpb.Receipt) {
	key := receiptKey{receipt.GetUser(), string(receipt.GetId())}
	if r.byKey[key] == nil {
		r.byKey[key] = receipt
		r.perUser[key.user]++
		heap.Push(&r.byExpiry, receipt)
	}
}

func (r *Receipts) expire(now int64) {
	for len(r.byExpiry) > 0 && r.byExpiry[0].GetExpires() < now {
		key := receiptKey{r.byExpiry[0].GetUser(), string(r.byExpiry[0].GetId())}
		heap.Pop(&r.byExpiry)
		delete(r.byKey, key)
		if r.perUser[key.user]--; r.perUser[key.user] == 0 {
			delete(r.perUser, key.user)
		}
	}
}

// sorted lists the receipts in an order that does not depend on how they came.
func (r *Receipts) sorted() []*logpb.Receipt {
	return slices.SortedFunc(slices.Values(r.byExpiry), func(a, b *logpb.Receipt) int {
		return cmp.Or(cmp.Compare(a.GetUser(), b.GetUser()), bytes.Compare(a.GetId(), b.GetId()))
	})
}

type expiryHeap []*logpb.Receipt

func (h expiryHeap) Len() int           { return len(h) }
func (h expiryHeap) Less(i, j int) bool { return h[i].GetExpires() < h[j].GetExpires() }
func (h expiryHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *expiryHeap) Push(item any)     { *h = append(*h, item.(*logpb.Receipt)) }

func (h *expiryHeap) Pop() any {
	last := len(*h) - 1
	item := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return item
}
