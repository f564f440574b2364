package console

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"capstan/proto/apipb"
	"capstan/rpc"
	"capstan/rpc/pki"
)

const (
	maxRequestBytes = 64 << 10
	// CallLimit bounds a call, with any wait for news that it asks for.
	CallLimit = 20 * time.Second
	// Replies from packFrom bytes are compressed.
	packFrom = 8 << 10
)

type method struct {
	fullName       string
	request, reply proto.Message
}

// methods are those that the page uses. A session cannot reach the rest, so it can never run a command.
var methods = map[string]method{
	"Status":      {apipb.Raft_Status_FullMethodName, &apipb.StatusRequest{}, &apipb.StatusResponse{}},
	"History":     {apipb.Raft_History_FullMethodName, &apipb.HistoryRequest{}, &apipb.HistoryResponse{}},
	"ListQueues":  {apipb.Cluster_ListQueues_FullMethodName, &apipb.ListQueuesRequest{}, &apipb.ListQueuesResponse{}},
	"SearchNodes": {apipb.Cluster_SearchNodes_FullMethodName, &apipb.SearchNodesRequest{}, &apipb.SearchNodesResponse{}},
	"InspectNode": {apipb.Cluster_InspectNode_FullMethodName, &apipb.InspectNodeRequest{}, &apipb.InspectNodeResponse{}},
	"DrainNode":   {apipb.Cluster_DrainNode_FullMethodName, &apipb.DrainNodeRequest{}, &apipb.Node{}},
	"SearchApps":  {apipb.Apps_SearchApps_FullMethodName, &apipb.SearchAppsRequest{}, &apipb.SearchAppsResponse{}},
	"GetApp":      {apipb.Apps_GetApp_FullMethodName, &apipb.GetAppRequest{}, &apipb.App{}},
	"InspectApp":  {apipb.Apps_InspectApp_FullMethodName, &apipb.InspectAppRequest{}, &apipb.InspectAppResponse{}},
	"ExplainApp":  {apipb.Apps_ExplainApp_FullMethodName, &apipb.ExplainAppRequest{}, &apipb.Explanation{}},
	"ListRuns":    {apipb.Apps_ListRuns_FullMethodName, &apipb.ListRunsRequest{}, &apipb.ListRunsResponse{}},
	"ReadLogs":    {apipb.Apps_ReadLogs_FullMethodName, &apipb.ReadLogsRequest{}, &apipb.ReadLogsResponse{}},
	"KillApp":     {apipb.Apps_KillApp_FullMethodName, &apipb.KillAppRequest{}, &apipb.App{}},
}

func (c *Console) bridge(m method) userCall {
	return func(ctx context.Context, s session, body []byte) (any, error) {
		request, reply := proto.Clone(m.request), proto.Clone(m.reply)
		if err := protojson.Unmarshal(body, request); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		ctx, cancel := context.WithTimeout(ctx, CallLimit)
		defer cancel()
		ctx, err := rpc.OnBehalfOf(ctx, s.user.Identity, pki.IssuanceOf(s.user.Certificate))
		if err != nil {
			return nil, err
		}
		return reply, c.options.API.Invoke(ctx, m.fullName, request, reply)
	}
}

// An endpoint takes JSON and answers with it. Its errors carry gRPC's codes.
type endpoint func(r *http.Request, body []byte) (any, error)

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument: http.StatusBadRequest, codes.Unauthenticated: http.StatusUnauthorized, codes.PermissionDenied: http.StatusForbidden,
	codes.NotFound: http.StatusNotFound, codes.FailedPrecondition: http.StatusConflict, codes.ResourceExhausted: http.StatusTooManyRequests,
	codes.Unavailable: http.StatusServiceUnavailable, codes.DeadlineExceeded: http.StatusServiceUnavailable, codes.Canceled: http.StatusServiceUnavailable,
}

// ServeHTTP ignores failed writes, which mean that the browser has gone.
func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	encoded, err := e.answer(w, r)
	if err != nil {
		code, known := httpStatuses[status.Code(err)]
		if !known {
			code = http.StatusInternalServerError
		}
		http.Error(w, status.Convert(err).Message(), code)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if len(encoded) < packFrom || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = w.Write(encoded)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // It fails only for an unknown level.
	_, _ = packer.Write(encoded)
	_ = packer.Close()
}

func (e endpoint) answer(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "cannot read the request, which may have up to %d bytes: %v", maxRequestBytes, err)
	}
	reply, err := e(r, body)
	if err != nil {
		return nil, err
	}
	if message, ok := reply.(proto.Message); ok {
		return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	}
	return json.Marshal(reply)
}
