package config

import (
	"cmp"
	"slices"
	"strings"
)

// A userWeight is one user-settings key.
type userWeight struct {
	user, key string
	value     float32
}

// userWeights are those that one queue sets itself.
type userWeights struct {
	byUser        map[string]userWeight
	heaviestFirst []userWeight
}

// Weight returns the factor on a user's limit: that of the nearest queue from here up that sets one, else 1.
func (q *Queue) Weight(user string) float32 { return q.weightOf(user).value }

func (q *Queue) weightOf(user string) userWeight {
	for ; q != nil; q = q.Parent {
		if w, set := q.weights.byUser[user]; set {
			return w
		}
	}
	return userWeight{value: 1}
}

func (p *parser) readUserWeights(q *Queue) {
	for rest, key := range p.settingsUnder(q, userSettings) {
		user, ok := strings.CutSuffix(rest, weightSuffix)
		if !ok || key != p.key(q, userSettings+rest) {
			continue
		}
		if q.weights.byUser == nil {
			q.weights.byUser = map[string]userWeight{}
		}
		w := userWeight{user, key, p.number(key, 1, "a factor of 0 or more, such as 1.5")}
		q.weights.byUser[user], q.weights.heaviestFirst = w, append(q.weights.heaviestFirst, w)
	}
	slices.SortStableFunc(q.weights.heaviestFirst, func(a, b userWeight) int { return cmp.Compare(b.value, a.value) })
}

func (p *parser) readUserLimits(q *Queue) {
	factor := p.defaults.userLimitFactor
	if q.flexible() {
		factor = unset
	}
	q.MinimumUserLimit = p.minimumUserLimit(p.key(q, minimumUserLimit), p.defaults.minimumUserLimit)
	q.UserLimitFactor = p.userLimitFactor(p.key(q, userLimitFactor), factor)

	most := 100 / q.MinimumUserLimit
	for owner := q; owner != nil; owner = owner.Parent {
		for _, w := range owner.weights.heaviestFirst {
			if w.value <= most {
				break
			}
			if q.weightOf(w.user).key == w.key {
				p.refuse(w.key, "is %v, above the %v that %s allows, which is 100 / its %s; lower one of them", w.value, most, q.Path, minimumUserLimit)
				return
			}
		}
	}
}

func (p *parser) minimumUserLimit(key string, fallback float32) float32 {
	limit := p.number(key, fallback, "a percentage from 0 to 100")
	if limit > 100 {
		p.warn(key, "is %v, and counts as 100; to let one user borrow, raise %s", limit, userLimitFactor)
	}
	return min(limit, 100)
}

func (p *parser) userLimitFactor(key string, fallback float32) float32 {
	return p.number(key, fallback, "a multiple of the queue's capacity, such as 1.5, or -1 for no cap", unset)
}
