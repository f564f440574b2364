package store

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestBrokenPagesAreFoundBeforeTheFileIsOpenedToWrite(t *testing.T) {
	dir, random := filled(t), rand.New(rand.NewPCG(1, 0))
	path := filepath.Join(dir, databaseFile)
	original, found := must(os.ReadFile(path)), 0
	for page := 2 * os.Getpagesize(); page < len(original); page += os.Getpagesize() {
		// A leaf's header and first element, and all that a branch of this size holds.
		structure := map[byte]int{leafPage: 32, branchPage: 256}[original[page+8]]
		for at := page; at < page+structure; at++ {
			harmed := slices.Clone(original)
			harmed[at] ^= 1 << random.IntN(8)
			check(t, os.WriteFile(path, harmed, 0o600))
			s, err := Read(dir)
			if err == nil {
				err = errors.Join(s.Check(), s.Close())
			}
			if errors.Is(err, ErrDamaged) {
				found++
				continue
			}
			check(t, err)
			if s, err = open(dir, false, func(error) {}); err != nil {
				t.Fatalf("a flipped bit in byte %d passed the check, and then gave %v", at, err)
			}
			check(t, s.Close())
		}
	}
	if found < 100 {
		t.Errorf("only %d flips hit anything", found)
	}
}
