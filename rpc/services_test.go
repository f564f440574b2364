package rpc

import (
	"reflect"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The generated stubs let a service build without one of its methods.
func TestEveryMethodIsImplemented(t *testing.T) {
	for _, service := range []any{
		appsService{}, mastersService{}, clusterService{}, nodesService{}, raftService{}, accessService{}, peersService{}, gatewayService{}, diagnosticsService{},
	} {
		for method, handler := range reflect.ValueOf(service).Methods() {
			if isStub(handler) {
				t.Errorf("%T lacks %s", service, method.Name)
			}
		}
	}
}

// isStub calls a handler with nothing, at which a real one refuses or panics.
func isStub(handler reflect.Value) bool {
	defer func() { _ = recover() }()
	var nothing []reflect.Value
	for in := range handler.Type().Ins() {
		nothing = append(nothing, reflect.Zero(in))
	}
	results := handler.Call(nothing)
	err, _ := results[len(results)-1].Interface().(error)
	return status.Code(err) == codes.Unimplemented
}
