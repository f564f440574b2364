package rpc

import (
	"context"

	"capstan/proto/apipb"
)

func (r raftService) History(_ context.Context, request *apipb.HistoryRequest) (*apipb.HistoryResponse, error) {
	return r.replica.History(request), nil
}
