package metrics

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

const (
	// MaxScrapes is how many can be under way at once.
	MaxScrapes = 16
	// A rendering is served again for reuse times as long as it took, so that no flood of scrapes can take more than a twentieth of a core.
	reuse    = 19
	maxReuse = 5 * time.Second
)

// Page is /metrics.
type Page struct {
	source  prometheus.Gatherer
	logger  hclog.Logger
	scrapes chan struct{}

	mu           sync.Mutex
	text, packed []byte
	stale        time.Time
}

// NewPage returns the page of a registry.
func NewPage(source prometheus.Gatherer, logger hclog.Logger) *Page {
	return &Page{source: source, logger: logger, scrapes: make(chan struct{}, MaxScrapes)}
}

// Render returns Prometheus's text format, as it is and in gzip.
func (p *Page) Render() (text, packed []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	began := time.Now()
	if began.Before(p.stale) {
		return p.text, p.packed
	}
	families, err := p.source.Gather()
	if err != nil {
		p.logger.Warn("some metrics are left out", "error", err)
	}
	// Gather has checked the families, and nothing can fail in writing to memory.
	var plain, small bytes.Buffer
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(&plain, family)
	}
	packer, _ := gzip.NewWriterLevel(&small, gzip.BestSpeed)
	_, _ = packer.Write(plain.Bytes())
	_ = packer.Close()
	p.text, p.packed, p.stale = plain.Bytes(), small.Bytes(), time.Now().Add(min(reuse*time.Since(began), maxReuse))
	return p.text, p.packed
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case p.scrapes <- struct{}{}:
		defer func() { <-p.scrapes }()
	default:
		http.Error(w, "too many scrapes are under way; try again", http.StatusServiceUnavailable)
		return
	}
	body, packed := p.Render()
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		body = packed
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.Header().Set("Vary", "Accept-Encoding")
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	_, _ = w.Write(body) // Only the caller's leaving can make it fail.
}
