package mimic

import (
	"context"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop"
	"capstan/rpc/hadoop/ipc"
)

// Client is a user of ApplicationClientProtocol.
type Client struct{ *Caller }

// Client returns one who gives a name.
func (c *Cluster) Client(user string) Client {
	return Client{c.caller(clientPort, ipc.Login{Protocol: hadoop.ClientProtocol, User: user})}
}

// Size returns some memory with one core.
func Size(mb int64) *hadooppb.Resource {
	return &hadooppb.Resource{Memory: &mb, VirtualCores: new(int32(1))}
}

// Submit submits an application whose master takes 1 GB, after adjust has had its say.
func (c Client) Submit(ctx context.Context, adjust func(*hadooppb.ApplicationSubmissionContext)) (*hadooppb.ApplicationId, error) {
	fresh := &hadooppb.GetNewApplicationResponse{}
	if err := c.Call(ctx, "getNewApplication", &hadooppb.GetNewApplicationRequest{}, fresh); err != nil {
		return nil, err
	}
	asked := &hadooppb.ApplicationSubmissionContext{
		ApplicationId: fresh.GetApplicationId(), Resource: Size(1024), AmContainerSpec: &hadooppb.ContainerLaunchContext{Command: []string{"master"}},
	}
	if adjust != nil {
		adjust(asked)
	}
	return asked.GetApplicationId(), c.Call(ctx, "submitApplication", &hadooppb.SubmitApplicationRequest{ApplicationSubmissionContext: asked}, &hadooppb.SubmitApplicationResponse{})
}

// Report asks after an application.
func (c Client) Report(ctx context.Context, id *hadooppb.ApplicationId) (*hadooppb.ApplicationReport, error) {
	reply := &hadooppb.GetApplicationReportResponse{}
	err := c.Call(ctx, "getApplicationReport", &hadooppb.GetApplicationReportRequest{ApplicationId: id}, reply)
	return reply.GetApplicationReport(), err
}

// Kill ends an application.
func (c Client) Kill(ctx context.Context, id *hadooppb.ApplicationId) error {
	return c.Call(ctx, "forceKillApplication", &hadooppb.KillApplicationRequest{ApplicationId: id}, &hadooppb.KillApplicationResponse{})
}
