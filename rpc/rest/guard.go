package rest

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxUser = 256
	// userCookie keeps user.name for later requests, and clients look for it by this name. It proves nothing, so it is not signed.
	userCookie = "hadoop.auth"
)

// admit answers a request that must go no further, and reports whether it may.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, mux *http.ServeMux) bool {
	switch {
	case r.Header.Get(proxiedHeader) != "":
		refuse(w, r, forbidden.with("a master has named a server's web port as its UI, and the proxy does not lead there"))
	case !reads(r) && fromPage(r):
		s.recordDenial(r, mux, "a web page may change nothing")
		refuse(w, r, forbidden.with("a web page may change nothing here, since anyone can make a browser send a request; use a program such as curl or yarn"))
	case reads(r) && fromBrowser(r) && !s.isOwnName(r.Host):
		// Whoever owns that name could point it at this server, and so let a page of theirs read the replies.
		http.Redirect(w, r, "http://"+s.Site.WebAddresses[0]+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	default:
		if name := r.URL.Query().Get("user.name"); isUser(name) {
			// Hadoop's clients insist on the principal, the type and the expiry.
			value := url.Values{"u": {name}, "p": {name}, "t": {"simple"}, "e": {"-1"}}.Encode()
			http.SetCookie(w, &http.Cookie{Name: userCookie, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		}
		return true
	}
	return false
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func hasAny(r *http.Request, headers ...string) bool {
	return slices.ContainsFunc(headers, func(name string) bool { return r.Header[name] != nil })
}

// fromPage holds for every write that a page can cause, since no script can leave out Origin. It does
// not matter whose page that is: masters' pages have this port's origin, and so has a rebound name's.
func fromPage(r *http.Request) bool { return hasAny(r, "Origin", "Sec-Fetch-Site", "Referer") }

// fromBrowser also holds for reads. A script may change the User-Agent, but cannot remove Accept-Language.
func fromBrowser(r *http.Request) bool {
	return fromPage(r) || strings.HasPrefix(r.UserAgent(), "Mozilla/") || hasAny(r, "Accept-Language")
}

func hostOf(address string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: address}).Hostname(), "."))
}

func (s *Server) isOwnName(address string) bool {
	host := hostOf(address)
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || slices.ContainsFunc(s.Site.WebAddresses, func(own string) bool { return hostOf(own) == host })
}

func isUser(name string) bool {
	return name != "" && len(name) <= maxUser && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// userOf believes doAs as it does user.name, since a caller who may give any name gains nothing by it.
func (s *Server) userOf(r *http.Request) (string, error) {
	query, remembered := r.URL.Query(), url.Values{}
	if cookie, err := r.Cookie(userCookie); err == nil {
		remembered, _ = url.ParseQuery(cookie.Value) // A damaged one names nobody.
	}
	user := cmp.Or(query.Get("doAs"), query.Get("user.name"), remembered.Get("u"), s.Site.WebUser)
	if !isUser(user) {
		return "", badRequest.with("a user's name must be 1 to %d bytes of UTF-8, without control characters", maxUser)
	}
	return user, nil
}
