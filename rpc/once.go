package rpc

import (
	"context"

	spb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"capstan/proto/apipb"
	"capstan/scheduler"
)

// maxRefusal bounds the text of a refusal, since its receipt goes into the log.
const maxRefusal = 8 << 10

// once makes a write take effect once. work fills in reply, and a repeat gets the same reply or refusal.
func once(ctx context.Context, id *apipb.RequestId, reply proto.Message, work Work) error {
	c := callOf(ctx)
	encoded, err := c.leader.Once(ctx, c.Name, id, func(s *scheduler.Scheduler) []byte {
		return encodeOutcome(reply, work(s))
	})
	if err != nil {
		return err
	}
	outcome := &spb.Status{}
	if err := proto.Unmarshal(encoded, outcome); err != nil {
		return err
	}
	if len(outcome.GetDetails()) == 0 {
		return status.ErrorProto(outcome)
	}
	if err := outcome.GetDetails()[0].UnmarshalTo(reply); err != nil {
		return status.Error(codes.InvalidArgument, "this request id was used for another kind of call; make a new one for each write")
	}
	return nil
}

// encodeOutcome stores a refusal as a status, and a reply as the detail of an OK one.
func encodeOutcome(reply proto.Message, refusal error) []byte {
	outcome := &spb.Status{}
	if refusal == nil {
		var detail *anypb.Any
		detail, refusal = anypb.New(reply)
		outcome.Details = []*anypb.Any{detail}
	}
	if refusal != nil {
		why := statusOf(refusal)
		outcome = &spb.Status{Code: int32(why.Code()), Message: scheduler.Clip(why.Message(), maxRefusal)}
	}
	// Only invalid UTF-8 could fail, which Clip and anypb.New have ruled out.
	encoded, _ := proto.Marshal(outcome)
	return encoded
}
