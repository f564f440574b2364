package console

import (
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load only its own files, and turn no string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"

// guard turns away other sites' pages, and lets in those of the other replicas.
func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		consoles, header := c.options.Replica.Consoles(), w.Header()
		origins := slices.Sorted(maps.Values(consoles))
		// Over TLS the browser checks the name itself. Without it, any site could point a name of its own at loopback.
		if name := hostOf("//" + r.Host); r.TLS == nil && !IsLoopback(name) && name != hostOf(consoles[c.options.Name]) {
			http.Error(w, "this console does not go by that name; use the link from `capstan ui`, or set --console-url", http.StatusMisdirectedRequest)
			return
		}
		header.Set("Content-Security-Policy", strings.Join(append([]string{policy}, sources(origins)...), " "))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if origin := r.Header.Get("Origin"); origin != "" {
			if origin != ownOrigin(r) && !slices.Contains(origins, origin) {
				http.Error(w, "only the cluster's own consoles may call this one", http.StatusForbidden)
				return
			}
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
			header.Set("Access-Control-Max-Age", "600")
		}
		if r.Method != http.MethodOptions {
			next.ServeHTTP(w, r)
		}
	})
}

// sources writes origins for a policy, whose grammar has no IPv6 addresses: for those it can name only the port.
func sources(origins []string) (written []string) {
	for _, origin := range origins {
		if host := hostOf(origin); strings.Contains(host, ":") {
			origin = strings.Replace(origin, "["+host+"]", "*", 1)
		}
		written = append(written, origin)
	}
	return written
}

func ownOrigin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// IsLoopback reports whether traffic to a host stays on the machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
