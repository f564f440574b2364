package config

import "strings"

const maxEdits = 9

// nearest returns the first of the candidates most like name, or "" if none is close. Case does not count.
func nearest(name string, candidates []string) (best string) {
	name = strings.ToLower(name)
	// The prefix is in most keys, and says nothing about how alike two of them are.
	limit := min(max(len(strings.TrimPrefix(name, prefix))/3, 1), maxEdits)
	for _, candidate := range candidates {
		if d := distance(name, strings.ToLower(candidate), limit); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
// Once the count must exceed limit, it gives up and returns some larger number.
func distance(a, b string, limit int) int {
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		least := row[0]
		for j := range len(b) {
			edits := min(previous[j], previous[j+1], row[j]) + 1
			if a[i] == b[j] {
				edits = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				edits = min(edits, older[j-1]+1)
			}
			row[j+1], least = edits, min(least, edits)
		}
		if least > limit {
			return least
		}
	}
	return row[len(b)]
}
