package rest

import (
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const (
	proxyPrefix = "/proxy/"
	// sentBack is how a master marks a visitor whom it has sent to the proxy.
	sentBack = "redirect/"
	// proxiedHeader marks the proxy's own requests, so that no server's web port answers them.
	proxiedHeader = "Capstan-Proxied"
	maxProxied    = 1 << 30
)

var (
	// Only these pass, so a master gets no credentials, and can set neither cookies nor policies for this origin.
	headersToMaster   = []string{"Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "If-Modified-Since", "If-None-Match", "User-Agent"}
	headersFromMaster = []string{"Cache-Control", "Content-Disposition", "Content-Encoding", "Content-Security-Policy", "Content-Type", "Etag", "Expires", "Last-Modified", "Vary"}
	// Spark and Flink end jobs on a GET of a path with one of these, which any page could cause.
	killingSteps = []string{"kill", "yarn-cancel", "yarn-stop"}
)

// visit is a request for a page of a master's UI.
type visit struct {
	*http.Request
	app string
	// page is the rest of the path, still escaped, without its first slash.
	page string
}

func (s *Server) proxy(w http.ResponseWriter, r *http.Request) {
	rest, returned := strings.CutPrefix(strings.TrimPrefix(r.URL.EscapedPath(), proxyPrefix), sentBack)
	app, page, hasSlash := strings.Cut(rest, "/")
	v := visit{r, app, page}
	r.SetPathValue("app", app)
	found := s.observed(r, findMasterRoute, nil)
	switch headers := found.GetHeaders(); {
	case found.GetStatus() != http.StatusOK:
		write(w, r, found)
	case headers[historyHeader] != "":
		http.Redirect(w, r, v.below(webLink(headers[historyHeader])).String(), http.StatusFound)
	case returned || !hasSlash:
		// A page's relative links need the usual path.
		http.Redirect(w, r, v.own("/"+page, r.URL.RawQuery), http.StatusFound)
	case fromBrowser(r) && v.kills():
		refuse(w, r, forbidden.with("a web page may not end jobs here, since anyone can make a browser send a request; fetch this URL with a program such as curl"))
	default:
		ui := webLink(headers[uiHeader])
		if to, err := s.destination(r.Context(), ui, headers[nodeHostHeader], headers[nodeIPHeader]); err != nil {
			// Such a UI may send its visitors here, so a redirect could go round for ever.
			write(w, r, v.explain(http.StatusOK, ui, err))
		} else if err := s.fetch(w, v, ui, to); err != nil {
			write(w, r, v.explain(http.StatusBadGateway, ui, err))
		}
	}
}

// own returns the proxy's URL for a path of the UI.
func (v visit) own(path, query string) string {
	return strings.TrimSuffix(proxyPrefix+v.app+path+"?"+query, "?")
}

// below returns the visited page's URL, under one that the master gave.
func (v visit) below(base *url.URL) *url.URL {
	target := *base
	if v.page != "" {
		target = *base.JoinPath(v.page)
	}
	target.RawQuery = strings.Trim(base.RawQuery+"&"+v.URL.RawQuery, "&")
	return &target
}

func (v visit) kills() bool {
	steps := strings.FieldsFunc(strings.ToLower(v.URL.Path), func(c rune) bool { return c == '/' || c == ';' })
	return slices.ContainsFunc(steps, func(step string) bool { return slices.Contains(killingSteps, step) })
}

// fetch passes on one reply of the master's. It returns an error only if nothing has been written.
func (s *Server) fetch(w http.ResponseWriter, v visit, ui *url.URL, to netip.AddrPort) error {
	user, err := s.userOf(v.Request)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(v.Context(), v.Method, v.below(ui).String(), nil)
	if err != nil {
		return err
	}
	copyHeaders(request.Header, v.Header, headersToMaster)
	request.Header.Set(proxiedHeader, "true")
	request.Header.Set("Cookie", "proxy-user="+url.QueryEscape(user))
	// Unlike a client, a transport follows no redirect.
	answer, err := transportTo(v.Request, to).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode < http.StatusOK {
		return errors.New("the master wants to change protocols, which this proxy does not")
	}
	if next, err := answer.Location(); err == nil {
		location, err := v.relocate(ui, next)
		if err != nil {
			return err
		}
		w.Header().Set("Location", location)
	}
	copyHeaders(w.Header(), answer.Header, headersFromMaster)
	w.WriteHeader(answer.StatusCode)
	if _, err := io.Copy(w, http.MaxBytesReader(nil, answer.Body, maxProxied)); err != nil {
		// Breaking the connection keeps half a reply from passing for a whole one.
		panic(http.ErrAbortHandler)
	}
	return nil
}

// relocate keeps a visitor at the proxy when the master redirects to another of its own pages.
func (v visit) relocate(ui, next *url.URL) (string, error) {
	path := next.EscapedPath()
	if strings.HasPrefix(path, proxyPrefix+sentBack) {
		return "", errors.New("the master does not know this server as its proxy; the web addresses in its yarn-site.xml must include the one that this server calls from")
	} else if webLink(next.String()) == nil || next.Host == "" {
		return "", errors.New("the master redirects to something other than a web page")
	} else if !strings.EqualFold(next.Host, ui.Host) {
		return next.String(), nil
	}
	for _, base := range []string{proxyPrefix + v.app, strings.TrimSuffix(ui.EscapedPath(), "/")} {
		if page, within := strings.CutPrefix(path+"/", base+"/"); within {
			return v.own("/"+strings.TrimSuffix(page, "/"), next.RawQuery), nil
		}
	}
	return next.String(), nil
}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if values := from[name]; values != nil {
			to[name] = values
		}
	}
}
