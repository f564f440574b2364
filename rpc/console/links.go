package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"slices"
	"sync"
	"time"
)

// maxLinks is for one user. A further one replaces their oldest.
const maxLinks = 16

// links are the sign-in codes that have not been used. They live in one replica's memory, so that each works once.
type links struct {
	mu      sync.Mutex
	waiting []link
}

type link struct {
	// digest is kept in the place of the code, so that the time of a search tells nothing.
	digest  [sha256.Size]byte
	user    string
	expires time.Time
	session claims
}

// Invite returns a code that signs in the holder of a certificate, who must have proved its key.
func (c *Console) Invite(cert *x509.Certificate, valid time.Duration) string {
	user, now := cert.Subject.CommonName, c.options.Now()
	// A replica whose clock is ahead may have recorded the last sign-out.
	began := max(now.UnixMilli(), c.options.Replica.SignedOut(user)+1)
	return c.links.add(user, claims{Certificate: cert.Raw, Began: began}, now, valid)
}

func (l *links) add(user string, session claims, now time.Time, valid time.Duration) (code string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var kept []link
	theirs := 0
	for _, old := range slices.Backward(l.waiting) {
		if old.user == user {
			theirs++
		}
		if now.Before(old.expires) && (old.user != user || theirs < maxLinks) {
			kept = append(kept, old)
		}
	}
	slices.Reverse(kept)
	code = rand.Text()
	l.waiting = append(kept, link{digest: sha256.Sum256([]byte(code)), user: user, expires: now.Add(valid), session: session})
	return code
}

func (l *links) take(code string, now time.Time) (session claims, valid bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	digest := sha256.Sum256([]byte(code))
	at := slices.IndexFunc(l.waiting, func(waiting link) bool { return waiting.digest == digest })
	if at < 0 {
		return claims{}, false
	}
	found := l.waiting[at]
	l.waiting = slices.Delete(l.waiting, at, at+1)
	return found.session, now.Before(found.expires)
}
