package importer

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"capstan/scheduler/config"
)

const (
	api = "/ws/v1/cluster/"
	// maxReply holds a report on 10,000 queues, with a few labels each.
	maxReply = 512 << 20
)

// A manager is a ResourceManager's web port. It is asked for XML, whose shape is the same in every release, unlike its JSON's.
type manager struct {
	base *url.URL
	user string
}

func newManager(address, user string) (*manager, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("that is not the address of a ResourceManager's web port; write it like http://rm1:8088")
	}
	// An address from a browser leads to one of its pages.
	before, _, _ := strings.Cut(base.Path+"/", "/ws/v1/")
	base.Path, _, _ = strings.Cut(before+"/", "/cluster/")
	base.Path, base.RawPath, base.Fragment = strings.TrimRight(base.Path, "/"), "", ""
	return &manager{base, user}, nil
}

func (m *manager) get(ctx context.Context, path string, reply any) error {
	target := m.base.JoinPath(path)
	if query := target.Query(); m.user != "" && !query.Has("user.name") {
		query.Set("user.name", m.user)
		target.RawQuery = query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/xml")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s answers %s; name an administrator with --user, or with Kerberos copy its files by hand", path, http.StatusText(response.StatusCode))
	default:
		return fmt.Errorf("%s answers %d %s", path, response.StatusCode, http.StatusText(response.StatusCode))
	}
	if err := xml.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(reply); err != nil {
		return fmt.Errorf("%s does not answer as a ResourceManager does: %.200q", path, err.Error())
	}
	return nil
}

func (m *manager) scheduler(ctx context.Context) (*queue, error) {
	var reply struct {
		XMLName xml.Name `xml:"scheduler"`
		Root    queue    `xml:"schedulerInfo"`
	}
	if err := m.get(ctx, api+"scheduler", &reply); err != nil {
		return nil, fmt.Errorf("cannot read the queues at %s: %w; give the active ResourceManager's web address, like http://rm1:8088", m.base.Redacted(), err)
	}
	if reply.Root.Type != "capacityScheduler" {
		return nil, fmt.Errorf("that ResourceManager runs %s, not the Capacity Scheduler; convert its queues first, as `yarn fs2cs` does", config.Shown(cmp.Or(reply.Root.Type, "another")))
	}
	return &reply.Root, nil
}

type property struct {
	Name  string `xml:"name"`
	Value string `xml:"value"`
}

func (m *manager) settings(ctx context.Context, path string) (config.Properties, error) {
	var reply struct {
		Properties []property `xml:"property"`
	}
	if err := m.get(ctx, path, &reply); err != nil {
		return nil, err
	}
	if len(reply.Properties) == 0 {
		return nil, fmt.Errorf("%s lists none", path)
	}
	settings := config.Properties{}
	for _, p := range reply.Properties {
		settings[p.Name] = p.Value
	}
	return settings, nil
}
