package ipc

import (
	"context"
	"errors"
	"fmt"

	"capstan/proto/hadooppb"
)

// An exception's class decides what a stock client does next.
const (
	// StandbyClass sends it to the next server.
	StandbyClass = "org.apache.hadoop.ipc.StandbyException"
	// RetriableClass makes it try the same server again.
	RetriableClass = "org.apache.hadoop.ipc.RetriableException"
	// InvalidTokenClass, AccessControlClass and SaslClass make it give up.
	InvalidTokenClass  = "org.apache.hadoop.security.token.SecretManager$InvalidToken"
	AccessControlClass = "org.apache.hadoop.security.AccessControlException"
	SaslClass          = "javax.security.sasl.SaslException"
	// RuntimeClass goes straight to the application. It stands for any error that is no Exception.
	RuntimeClass = "java.lang.RuntimeException"

	noSuchProtocolClass  = "org.apache.hadoop.ipc.RpcNoSuchProtocolException"
	undecodableClass     = "org.apache.hadoop.thirdparty.protobuf.InvalidProtocolBufferException"
	versionMismatchClass = "org.apache.hadoop.ipc.RPC$VersionMismatch"
	serverClass          = "org.apache.hadoop.ipc.RpcServerException"
)

type detail = hadooppb.RpcResponseHeader_RpcErrorCode

const (
	badHeader    = hadooppb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER
	badFrame     = hadooppb.RpcResponseHeader_FATAL_DESERIALIZING_REQUEST
	badVersion   = hadooppb.RpcResponseHeader_FATAL_VERSION_MISMATCH
	unauthorized = hadooppb.RpcResponseHeader_FATAL_UNAUTHORIZED
)

// Exception is an error as it crosses the wire. Class is the full name of a Java class.
type Exception struct{ Class, Message string }

func (e *Exception) Error() string { return e.Class + ": " + e.Message }

func exceptionf(class, format string, args ...any) *Exception {
	return &Exception{Class: class, Message: fmt.Sprintf(format, args...)}
}

// NoSuchProtocol is the answer to a protocol that is not served.
func NoSuchProtocol(protocol string) error {
	return exceptionf(noSuchProtocolClass, "this port does not serve %s; check the address in the client's configuration", protocol)
}

// Undecodable is the answer to a request that is not the method's message.
func Undecodable(err error) error {
	return exceptionf(undecodableClass, "the request cannot be decoded: %v", err)
}

func asException(err error) *Exception {
	if exception, ok := errors.AsType[*Exception](err); ok {
		return exception
	}
	// A server that is stopping must not give its callers a final answer.
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return exceptionf(StandbyClass, "this server gave up on the call (%v); try another", err)
	}
	return &Exception{Class: RuntimeClass, Message: err.Error()}
}

func (e *Exception) detail() detail {
	switch e.Class {
	case noSuchProtocolClass:
		return hadooppb.RpcResponseHeader_ERROR_NO_SUCH_PROTOCOL
	case versionMismatchClass:
		return hadooppb.RpcResponseHeader_ERROR_RPC_VERSION_MISMATCH
	}
	return hadooppb.RpcResponseHeader_ERROR_APPLICATION
}

// fatalError is the last thing that a connection's client is told. Other errors close it without a word.
type fatalError struct {
	*Exception
	code detail
}

func fatalf(code detail, class, format string, args ...any) error {
	return &fatalError{exceptionf(class, format, args...), code}
}
