package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"capstan/proto/hadooppb"
	"capstan/rpc/hadoop/token"
	"capstan/rpc/hadoop/view"
	"capstan/scheduler"
)

func (c call) newApplication(ctx context.Context) (reply, error) {
	given, err := c.NewApplication(ctx, nil)
	return bare("NewApplication", object{
		{"application-id", view.AppOf(given.GetApplicationId()).String()}, {"maximum-resource-capability", size{given.GetMaximumCapability()}},
	}), err
}

func (c call) submit(ctx context.Context) (reply, error) {
	body, err := c.body()
	if err != nil {
		return reply{}, err
	}
	asked, err := submissionOf(body.inside("application-submission-context"))
	if err != nil {
		return reply{}, err
	}
	// Hadoop answers every refusal of a submission with 400.
	if _, err = c.Submit(ctx, &hadooppb.SubmitApplicationRequest{ApplicationSubmissionContext: asked}); errors.Is(err, scheduler.ErrDenied) {
		err = badRequest.with("%v", err)
	}
	return redirect(http.StatusAccepted, c.link(api+"/apps/"+view.AppOf(asked.GetApplicationId()).String())), err
}

func submissionOf(body *element) (*hadooppb.ApplicationSubmissionContext, error) {
	id, err := parseAppID(body.text("application-id"))
	if err != nil {
		return nil, badRequest.with("application-id: %v; get one from POST %s/apps/new-application", err, api)
	}
	asked := &hadooppb.ApplicationSubmissionContext{
		ApplicationId: id, ApplicationName: new(body.text("application-name")), Queue: body.optional("queue"),
		ApplicationType: new(body.text("application-type")), ApplicationTags: body.texts("application-tags", "tag"),
		// Hadoop gives -1 here, and not the queue's default.
		Priority:    view.Priority(*cmp.Or(body.integer("priority"), new(int32(-1)))),
		UnmanagedAm: body.flag("unmanaged-AM"), MaxAppAttempts: body.integer("max-app-attempts"),
		KeepContainersAcrossApplicationAttempts: body.flag("keep-containers-across-application-attempts"),
		AttemptFailuresValidityInterval:         body.long("attempt-failures-validity-interval"),
		NodeLabelExpression:                     body.optional("app-node-label-expression"),
		AmContainerSpec:                         launchOf(body.first("am-container-spec")),
		AmContainerResourceRequest: []*hadooppb.ResourceRequest{{
			ResourceName: new("*"), Capability: resourceOf(body.first("resource")), NodeLabelExpression: body.optional("am-container-node-label-expression"),
		}},
	}
	if body.text("reservation-id") != "" {
		asked.ReservationId = &hadooppb.ReservationId{}
	}
	if logs := body.first("log-aggregation-context"); logs != nil {
		asked.LogAggregationContext = &hadooppb.LogAggregationContext{
			IncludePattern: logs.optional("log-include-pattern"), ExcludePattern: logs.optional("log-exclude-pattern"),
			RolledLogsIncludePattern: logs.optional("rolled-log-include-pattern"), RolledLogsExcludePattern: logs.optional("rolled-log-exclude-pattern"),
			LogAggregationPolicyClassName:  logs.optional("log-aggregation-policy-class-name"),
			LogAggregationPolicyParameters: logs.optional("log-aggregation-policy-parameters"),
		}
	}
	return asked, body.of.fault
}

func resourceOf(e *element) *hadooppb.Resource {
	r := &hadooppb.Resource{Memory: e.long("memory"), VirtualCores: e.integer("vCores")}
	for _, other := range e.all("resourceInformations", "resourceInformation") {
		r.ResourceValueMap = append(r.ResourceValueMap, &hadooppb.ResourceInformation{Key: other.optional("name"), Value: other.long("value"), Units: other.optional("units")})
	}
	return r
}

func launchOf(spec *element) *hadooppb.ContainerLaunchContext {
	launch := &hadooppb.ContainerLaunchContext{Command: spec.texts("commands", "command")}
	for _, pair := range spec.all("environment", "entry") {
		launch.Environment = append(launch.Environment, &hadooppb.StringStringMap{Key: new(pair.text("key")), Value: new(pair.text("value"))})
	}
	for _, pair := range spec.all("local-resources", "entry") {
		file := pair.first("value")
		location := parsed(file, parseLocation, "resource")
		if location == nil {
			location = new(new(hadooppb.URL))
		}
		launch.LocalResources = append(launch.LocalResources, &hadooppb.StringLocalResourceMap{Key: new(pair.text("key")), Value: &hadooppb.LocalResource{
			Resource: *location, Size: file.long("size"), Timestamp: file.long("timestamp"), Pattern: file.optional("pattern"),
			Type: parsed(file, fileTypes.parse, "type"), Visibility: parsed(file, visibilities.parse, "visibility"),
		}})
	}
	for _, pair := range spec.all("service-data", "entry") {
		if data := parsed(pair, token.DecodeBase64, "value"); data != nil && len(*data) > 0 {
			launch.ServiceData = append(launch.ServiceData, &hadooppb.StringBytesMap{Key: new(pair.text("key")), Value: *data})
		}
	}
	for _, pair := range spec.all("application-acls", "entry") {
		launch.ApplicationAcls = append(launch.ApplicationAcls, &hadooppb.ApplicationACLMap{AccessType: parsed(pair, accessTypes.parse, "key"), Acl: pair.optional("value")})
	}
	launch.Tokens = token.NewCredentials(
		mapOf(spec.all("credentials", "tokens", "entry"), token.DecodeURLString), mapOf(spec.all("credentials", "secrets", "entry"), token.DecodeBase64))
	return launch
}

func mapOf[T any](pairs []*element, parse func(string) (T, error)) map[string]T {
	values := map[string]T{}
	for _, pair := range pairs {
		if value := parsed(pair, parse, "value"); value != nil {
			values[pair.text("key")] = *value
		}
	}
	return values
}

func parseLocation(text string) (*hadooppb.URL, error) {
	address, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseInt(cmp.Or(address.Port(), "-1"), 10, 32)
	given := func(part string) *string {
		if part == "" {
			return nil
		}
		return &part
	}
	return &hadooppb.URL{Scheme: given(address.Scheme), UserInfo: given(address.User.String()), Host: given(address.Hostname()), Port: new(int32(port)), File: &address.Path}, err
}
