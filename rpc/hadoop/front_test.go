package hadoop

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"capstan/proto/apipb"
	"capstan/rpc/hadoop/ipc"
)

func TestACallOverItsBudgetWaitsForAsLongAsItsCallerDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ask := func(refusal string, lasts time.Duration) ([]byte, error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			began := time.Now()
			f := &Front{Pass: func(context.Context, *apipb.GatewayCall) (*apipb.GatewayReply, error) {
				if time.Since(began) < lasts {
					return nil, status.Error(codes.ResourceExhausted, refusal)
				}
				return &apipb.GatewayReply{Body: []byte("report")}, nil
			}}
			return f.ask(ctx, &apipb.GatewayCall{})
		}
		const tooFast = "the host 127.0.0.1 is calling faster than the limit"
		if body, err := ask(tooFast, 10*time.Second); string(body) != "report" || err != nil {
			t.Errorf("once there was room it got %q, %v", body, err)
		}
		if _, err := ask(tooFast, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("when its caller had gone it got %v", err)
		}
		_, err := ask("grpc: received message larger than max", time.Second)
		if exception, ok := errors.AsType[*ipc.Exception](err); !ok || exception.Class != yarnException {
			t.Errorf("a message that no wait makes smaller got %v", err)
		}
	})
}
