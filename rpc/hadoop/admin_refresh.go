package hadoop

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"capstan/proto/apipb"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler/config"
)

// refreshing makes a method, with an empty request and reply, that commits one part of the called replica's files.
func refreshing(part config.Part) method {
	return method{prepare: readingFiles(part), serve: func(ctx context.Context, c Session) (proto.Message, error) {
		return &emptypb.Empty{}, c.Administer(ctx, func(v view.View) error { return c.refresh(v, part) })
	}}
}

// readingFiles adds one part of this replica's files to a call.
func readingFiles(part config.Part) func(context.Context, *Front, *apipb.GatewayCall) (proto.Message, error) {
	return func(ctx context.Context, f *Front, call *apipb.GatewayCall) (proto.Message, error) {
		if err := f.checkChange(ctx, call); err != nil {
			return nil, err
		}
		files, err := f.Site.Source()
		if err != nil {
			return nil, err
		}
		// The leader checks it again, but cannot name files and lines. Defaults stand in for the other parts, whose mistakes are no matter.
		own := files.Refreshing(part, config.Default())
		_, warnings, err := own.Parse()
		for _, warning := range warnings {
			f.Logger.Warn(warning)
		}
		call.Properties = own.Properties
		return nil, err
	}
}

func (c Session) refresh(v view.View, part config.Part) error {
	files := &config.Source{Properties: c.call.GetProperties()}
	return Reconfigure(v, files.Refreshing(part, v.State().Properties()).Properties)
}
