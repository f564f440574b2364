package ipc

import (
	"google.golang.org/protobuf/proto"

	"capstan/proto/hadooppb"
)

// request is the frame of a call.
type request struct {
	header *hadooppb.RpcRequestHeader
	method hadooppb.RequestHeader
	body   []byte
}

// encodeRequest returns a frame from a client: a call, or a step of the handshake.
func encodeRequest(callID int32, clientID []byte, parts ...proto.Message) ([]byte, error) {
	header := &hadooppb.RpcRequestHeader{
		RpcKind:  hadooppb.RpcKind_RPC_PROTOCOL_BUFFER.Enum(),
		RpcOp:    hadooppb.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId:   &callID,
		ClientId: clientID,
	}
	if callID >= 0 {
		header.RetryCount = new(int32(0))
	}
	return encodeFrame(0, append([]proto.Message{header}, parts...)...)
}

func decodeHeader(frame []byte) (header *hadooppb.RpcRequestHeader, rest []byte, err error) {
	header = &hadooppb.RpcRequestHeader{}
	switch rest, err = decodePart(frame, header); {
	case err != nil:
		return nil, nil, fatalf(badFrame, serverClass, "a frame's header cannot be decoded: %v", err)
	case header.CallId == nil:
		return nil, nil, fatalf(badHeader, serverClass, "a frame's header has no call id")
	case header.GetRpcOp() != hadooppb.RpcRequestHeader_RPC_FINAL_PACKET:
		return nil, nil, fatalf(badHeader, serverClass, "the operation %v is not supported; send each call in one frame", header.GetRpcOp())
	case len(header.ClientId) > maxName:
		return nil, nil, fatalf(badHeader, serverClass, "the client's id has %d bytes, and the limit is %d", len(header.ClientId), maxName)
	}
	return header, rest, nil
}

// decodeRequest returns nil for a ping. The body is a part of the frame, not a copy.
func decodeRequest(frame []byte) (*request, error) {
	header, rest, err := decodeHeader(frame)
	switch {
	case err != nil || header.GetCallId() == pingCallID:
		return nil, err
	case header.GetCallId() < 0:
		return nil, fatalf(badHeader, serverClass, "the call id %d is reserved, and the handshake is over", header.GetCallId())
	case header.GetRpcKind() != hadooppb.RpcKind_RPC_PROTOCOL_BUFFER:
		return nil, fatalf(badHeader, serverClass, "calls of the kind %v are not supported; use the protobuf engine", header.GetRpcKind())
	}
	r := &request{header: header}
	if rest, err = decodePart(rest, &r.method); err == nil {
		r.body, _, err = cutPart(rest)
	}
	if err != nil {
		return nil, fatalf(badFrame, serverClass, "call %d cannot be decoded: %v", header.GetCallId(), err)
	}
	if max(len(r.method.GetMethodName()), len(r.method.GetDeclaringClassProtocolName())) > maxName {
		return nil, fatalf(badHeader, serverClass, "call %d names a method or protocol of more than %d bytes", header.GetCallId(), maxName)
	}
	return r, nil
}
