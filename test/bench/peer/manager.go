package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// The states of a ResourceManager, as its REST API has them.
const (
	active  = "ACTIVE"
	standby = "STANDBY"
)

// A manager is one ResourceManager.
type manager struct {
	*process
	id, web, admin string
	killed         bool
}

func (m *manager) start(ctx context.Context, java jvm, state string) (err error) {
	m.process, err = java.serve(m.id, jvmFlags, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager", "-D", rm+"ha.id="+m.id)
	if err != nil {
		return err
	}
	m.killed = false
	return m.await(ctx, m.id+" was "+state, func(ctx context.Context) bool { return m.is(ctx, state) })
}

func (m *manager) is(ctx context.Context, state string) bool {
	var reply struct {
		ClusterInfo struct{ HAState string }
	}
	text, err := m.call(ctx, http.MethodGet, "/ws/v1/cluster/info", nil)
	if err != nil || json.Unmarshal(text, &reply) != nil {
		return false
	}
	// Each calls itself standby from its start. It opens its admin port just before it joins the election.
	return reply.ClusterInfo.HAState == state && listens(m.admin)
}

var labelCapacity = regexp.MustCompile(`\.root\.accessible-node-labels\.([^.]+)\.capacity$`)

// addLabels adds those that the root queue has a capacity for.
func (m *manager) addLabels(ctx context.Context, properties map[string]string) error {
	for key := range properties {
		if found := labelCapacity.FindStringSubmatch(key); found != nil {
			body := fmt.Appendf(nil, "<nodeLabelsInfo><nodeLabelInfo><name>%s</name><exclusivity>true</exclusivity></nodeLabelInfo></nodeLabelsInfo>", found[1])
			if _, err := m.call(ctx, http.MethodPost, "/ws/v1/cluster/add-node-labels?user.name=yarn", body); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *manager) call(ctx context.Context, method, path string, xmlBody []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+m.web+path, bytes.NewReader(xmlBody))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/xml"}}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s with %s: %s", m.id, path, reply.Status, text)
	}
	return text, errors.Join(err, reply.Body.Close())
}
