package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"capstan/rpc/hadoop/ipc"
	"capstan/scheduler"
	"capstan/scheduler/config"
	"capstan/scheduler/ids"
)

// An exception is an error with the status and the Java class that callers see.
type exception struct {
	status         int
	class, message string
}

const webapp = "org.apache.hadoop.yarn.webapp."

var (
	badRequest      = exception{status: http.StatusBadRequest, class: webapp + "BadRequestException"}
	illegalArgument = exception{status: http.StatusBadRequest, class: "java.lang.IllegalArgumentException"}
	forbidden       = exception{status: http.StatusForbidden, class: webapp + "ForbiddenException"}
	notFound        = exception{status: http.StatusNotFound, class: webapp + "NotFoundException"}
	wrongMethod     = exception{status: http.StatusMethodNotAllowed, class: "javax.ws.rs.NotAllowedException"}
	tooLarge        = exception{status: http.StatusRequestEntityTooLarge, class: badRequest.class}
	wrongType       = exception{status: http.StatusUnsupportedMediaType, class: "javax.ws.rs.NotSupportedException"}
	tooMany         = exception{status: http.StatusTooManyRequests, class: "org.apache.hadoop.ipc.RetriableException"}
	internal        = exception{status: http.StatusInternalServerError, class: "org.apache.hadoop.yarn.exceptions.YarnRuntimeException"}
	notImplemented  = exception{status: http.StatusNotImplemented, class: "java.lang.UnsupportedOperationException"}
	standby         = exception{status: http.StatusServiceUnavailable, class: ipc.StandbyClass}
)

func (e exception) Error() string { return e.message }

func (e exception) with(format string, args ...any) error {
	e.message = fmt.Sprintf(format, args...)
	return e
}

var callersFaults = []error{scheduler.ErrInvalid, scheduler.ErrRefused, config.ErrInvalid, config.ErrRejected, config.ErrUnknownQueue, ids.ErrMalformed}

func exceptionOf(err error) exception {
	e, classed := errors.AsType[exception](err)
	switch {
	case classed:
	case errors.Is(err, scheduler.ErrNotFound):
		e = notFound
	case errors.Is(err, scheduler.ErrDenied):
		e = forbidden
	case slices.ContainsFunc(callersFaults, func(fault error) bool { return errors.Is(err, fault) }):
		e = badRequest
	default:
		e = internal
	}
	e.message = err.Error()
	return e
}

func failure(err error) reply {
	e := exceptionOf(err)
	answer := wrapped("RemoteException", object{{"exception", e.class[strings.LastIndexByte(e.class, '.')+1:]}, {"message", e.message}, {"javaClassName", e.class}})
	answer.status = e.status
	return answer
}

// unrouted says why no route takes a request.
func unrouted(mux *http.ServeMux, r *http.Request) error {
	for prefix, what := range unsupported {
		if r.URL.Path == prefix || strings.HasPrefix(r.URL.Path, prefix+"/") {
			return notImplemented.with("Capstan does not support %.200s: %s", r.URL.Path, what)
		}
	}
	methods := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut}, func(method string) bool {
		_, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL})
		return pattern == "/"
	})
	if len(methods) > 0 {
		return wrongMethod.with("%.200s takes %s, not %.20s", r.URL.Path, strings.Join(methods, " or "), r.Method)
	}
	return notFound.with("there is nothing at %.200s; the API is under %s, and the apps are listed at /cluster", r.URL.Path, api)
}
