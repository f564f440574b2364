package hadoop

import (
	"errors"
	"fmt"

	"capstan/rpc/hadoop/ipc"
	"capstan/scheduler"
)

// Callers act on an exception's class. Any of YARN's own goes to the application, without a retry or a failover.
const (
	exceptions          = "org.apache.hadoop.yarn.exceptions."
	yarnException       = exceptions + "YarnException"
	noSuchApp           = exceptions + "ApplicationNotFoundException"
	noSuchAttempt       = exceptions + "ApplicationAttemptNotFoundException"
	noSuchContainer     = exceptions + "ContainerNotFoundException"
	notRegistered       = exceptions + "ApplicationMasterNotRegisteredException"
	invalidMasterCall   = exceptions + "InvalidApplicationMasterRequestException"
	invalidResources    = exceptions + "InvalidResourceRequestException"
	featureIsNotEnabled = exceptions + "YARNFeatureNotEnabledException"
)

// classed is an error with the class that it has on the wire.
type classed struct {
	error
	class string
}

func (c classed) Unwrap() error { return c.error }

func notFound(class, format string, args ...any) error {
	return classed{fmt.Errorf("%w: %s", scheduler.ErrNotFound, fmt.Sprintf(format, args...)), class}
}

func unsupported(what string) error {
	return classed{fmt.Errorf("%w: Capstan does not support %s", scheduler.ErrInvalid, what), featureIsNotEnabled}
}

// unsupportedMethod is not IPC's own exception for that, which is an IOException: a client with several
// ResourceManagers would try them in turn for 15 minutes before it told its user.
func unsupportedMethod(name string) error { return unsupported("the method " + name) }

func exceptionOf(err error) *ipc.Exception {
	if exception, ok := errors.AsType[*ipc.Exception](err); ok {
		return exception
	}
	if c, ok := errors.AsType[classed](err); ok {
		return &ipc.Exception{Class: c.class, Message: err.Error()}
	}
	return &ipc.Exception{Class: yarnException, Message: err.Error()}
}
