package console

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"capstan/proto/logpb"
	"capstan/rpc/pki"
)

const own, other = "http://127.0.0.1:7443", "https://s2.example:7443"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a cluster's authority, clock and shared knowledge, without a network.
type fixture struct {
	*testing.T
	authority *pki.Authority
	now       time.Time
	access    *logpb.Access
	signOuts  map[string]int64
}

func newFixture(t *testing.T) *fixture {
	return &fixture{T: t, authority: must(pki.NewAuthority()), now: time.Now(), signOuts: map[string]int64{}}
}

func (f *fixture) Access() *logpb.Access                            { return f.access }
func (f *fixture) Consoles() map[string]string                      { return map[string]string{"s1": own, "s2": other} }
func (f *fixture) SignedOut(user string) int64                      { return f.signOuts[user] }
func (f *fixture) SignOut(_ context.Context, user string, at int64) { f.signOuts[user] = at }

func (f *fixture) console(role pki.Role, name string) *Console {
	credentials := must(f.authority.Issue(pki.Identity{Role: role, Name: name}, nil, 0))
	return New(Options{Name: name, Credentials: credentials, Replica: f, Now: func() time.Time { return f.now }})
}

func (f *fixture) certificate(role pki.Role, name string) *x509.Certificate {
	return f.console(role, name).options.Credentials.ClientTLS().Certificates[0].Leaf
}

func (f *fixture) revoke(role, name string) {
	f.access = &logpb.Access{Revocations: []*logpb.Revocation{{Role: role, Name: name, IssuedUntil: time.Now().UnixMilli()}}}
}

func post(c *Console, method, token, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, own+"/api/"+method, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	c.ServeHTTP(reply, request)
	return reply
}

func field(reply *httptest.ResponseRecorder, name string) string {
	var fields map[string]string
	_ = json.Unmarshal(reply.Body.Bytes(), &fields)
	return fields[name]
}

// trade returns nothing if the code is refused.
func trade(c *Console, code string) (token string) {
	return field(post(c, "sign-in", "", `{"code": "`+code+`"}`), "token")
}

func (f *fixture) signIn(c *Console, name string) (token string) {
	token = trade(c, c.Invite(f.certificate(pki.User, name), time.Minute))
	f.expect(c, token, http.StatusOK, name)
	return token
}

func (f *fixture) expect(c *Console, token string, status int, words string) {
	f.Helper()
	if reply := post(c, "session", token, ""); reply.Code != status || !strings.Contains(reply.Body.String(), words) {
		f.Errorf("got %d %q, want %d and %q", reply.Code, reply.Body, status, words)
	}
}

func TestALinkWorksOnceWhereItWasMade(t *testing.T) {
	f := newFixture(t)
	s1, ana := f.console(pki.Server, "s1"), f.certificate(pki.User, "ana")
	used, late, crowded := s1.Invite(ana, time.Minute), s1.Invite(ana, time.Second), s1.Invite(f.certificate(pki.User, "ben"), time.Minute)
	kept := s1.Invite(ana, time.Minute)
	for range maxLinks {
		s1.Invite(f.certificate(pki.User, "ben"), time.Minute)
	}
	if trade(f.console(pki.Server, "s2"), used) != "" || trade(s1, used) == "" {
		t.Error("a link must work where it was made, and only there")
	}
	f.now = f.now.Add(time.Second)
	for name, code := range map[string]string{
		"used": used, "late": late, "crowded out": crowded, "empty": "",
		"agent's": s1.Invite(f.certificate(pki.Agent, "n1"), time.Minute), "server's": s1.Invite(f.certificate(pki.Server, "s2"), time.Minute),
	} {
		if trade(s1, code) != "" {
			t.Errorf("the %s link signs in", name)
		}
	}
	if trade(s1, kept) == "" {
		t.Error("one user's links have pushed out another's")
	}
}

func TestOnlyTheClustersServersMakeSessions(t *testing.T) {
	f := newFixture(t)
	s1, s2 := f.console(pki.Server, "s1"), f.console(pki.Server, "s2")
	token := f.signIn(s1, "ana")
	f.expect(s2, token, http.StatusOK, "ana")

	asAdmin := claims{Certificate: f.certificate(pki.Admin, "root").Raw, Began: f.now.UnixMilli()}
	var altered pki.Sealed
	if err := json.Unmarshal(must(base64.RawURLEncoding.DecodeString(token)), &altered); err != nil {
		t.Fatal(err)
	}
	altered.Message = must(json.Marshal(asAdmin))
	for _, forged := range []string{
		base64.RawURLEncoding.EncodeToString(must(json.Marshal(altered))),
		must(f.console(pki.User, "ana").seal(asAdmin)), must(f.console(pki.Agent, "n1").seal(asAdmin)),
		must(newFixture(t).console(pki.Server, "s1").seal(asAdmin)),
	} {
		f.expect(s2, forged, http.StatusUnauthorized, "vouches")
	}
	f.expect(s2, token[:len(token)/2], http.StatusUnauthorized, "not signed in")
	f.revoke("server", "s1")
	f.expect(s2, token, http.StatusUnauthorized, "vouches")
}

func TestSessionsEnd(t *testing.T) {
	f := newFixture(t)
	s1 := f.console(pki.Server, "s1")
	ana, ben, eve := f.signIn(s1, "ana"), f.signIn(s1, "ben"), f.signIn(s1, "eve")
	post(s1, "sign-out", f.signIn(s1, "ben"), "")
	f.expect(s1, ben, http.StatusUnauthorized, "signed out")
	f.signIn(s1, "ben")
	f.revoke("user", "eve")
	f.expect(s1, eve, http.StatusUnauthorized, "revoked")

	f.now = f.now.Add(SessionLife - time.Second)
	moved := trade(s1, field(post(s1, "link", ana, ""), "code"))
	f.expect(s1, moved, http.StatusOK, "ana")
	f.now = f.now.Add(2 * time.Second)
	f.expect(s1, ana, http.StatusUnauthorized, "expired")
	f.expect(s1, moved, http.StatusUnauthorized, "expired")
}

func TestRequestsThatAreTurnedAway(t *testing.T) {
	f := newFixture(t)
	s1 := f.console(pki.Server, "s1")
	for _, c := range []struct {
		url, origin string
		want        int
	}{
		{own, "", 200}, {own, own, 200}, {own, other, 200}, {"http://localhost:9000", "http://localhost:9000", 200}, {"https://any.example", "https://any.example", 200},
		{"http://rebound.example:7443", "", 421}, {own, "http://127.0.0.1:8080", 403}, {own, "null", 403},
	} {
		request, reply := httptest.NewRequest(http.MethodGet, c.url+"/", nil), httptest.NewRecorder()
		request.Header.Set("Origin", c.origin)
		if s1.ServeHTTP(reply, request); reply.Code != c.want {
			t.Errorf("%+v: got %d", c, reply.Code)
		}
		if got := reply.Header().Get("Content-Security-Policy"); c.want == 200 && got != policy+" "+own+" "+other {
			t.Errorf("the policy is %q", got)
		}
	}
	token := f.signIn(s1, "ana")
	for _, c := range []struct {
		method, token, body string
		want                int
	}{
		{"Status", "", "{}", 401}, {"SubmitApp", token, "{}", 405}, {"GetApp", token, "{", 400}, {"GetApp", token, "{}" + strings.Repeat(" ", maxRequestBytes), 400},
	} {
		if got := post(s1, c.method, c.token, c.body).Code; got != c.want {
			t.Errorf("%s with %.10q: got %d, want %d", c.method, c.body, got, c.want)
		}
	}
}
