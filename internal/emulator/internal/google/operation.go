package google

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/googleapi"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// keptOperations bounds the history of one function.
const keptOperations = 16

// api tells which API accepted an operation, and so which form it takes.
type api string

const (
	functionsV1 api = "v1"
	functionsV2 api = "v2"
	cloudRun    api = "run"
)

type verb string

const (
	creating verb = "create"
	updating verb = "update"
	deleting verb = "delete"
)

// operation is a long-running operation. Its progress is a function of the clock.
type operation struct {
	Name         string
	API          api
	Verb         verb
	Target       ref
	Starts, Ends time.Time

	Request  googleapi.RawMessage `json:",omitempty"`
	Response googleapi.RawMessage `json:",omitempty"` // For an operation that leaves no function or service.
	Result   resources            // Only the function or service that it leaves.
	Failure  *v2.Status           `json:",omitempty"`

	Build   string                            `json:",omitempty"`
	Version int64                             `json:",omitempty"`
	Stages  []*v2.GoogleCloudFunctionsV2Stage `json:",omitempty"` // As they will be at the end.
}

// accept starts the operation that plan works out, and returns the reply to
// the write. plan gets the record, in which it marks what is under way, and a
// copy of its resources to turn into the outcome.
func (c *call) accept(r *http.Request, at ref, by api, what verb, plan func(rec *record, op *operation, then *resources) error) (*v2.Operation, error) {
	rec, err := c.read(at)
	if err != nil {
		return nil, err
	}
	if rec.Pending != nil {
		return nil, busy(by, at)
	}
	op := &operation{API: by, Verb: what, Target: at, Starts: c.now, Ends: c.now.Add(c.config.Latency)}
	then := state.Clone(rec.Now)
	rec.Now = state.Clone(rec.Now)
	if err := plan(rec, op, &then); err != nil {
		return nil, err
	}
	rec.Pending = &pending{Ends: op.Ends, Then: then}
	return c.begin(r, rec, op)
}

func busy(by api, at ref) error {
	switch by {
	case functionsV1:
		return failedPrecondition.errorf("An operation on function %s in region %s in project %s is already in progress. Please try again later.", at.ID, at.Region, at.Project)
	case functionsV2:
		return aborted.errorf("unable to queue the operation")
	}
	return aborted.errorf("Conflict for resource '%s': another change is in progress.", at.serviceID())
}

// Each operation is a document of its own, since together they are many times the size of their
// record. The newest takes the place of the oldest.
var operationTable = state.NewTable[operation]("google-operations")

func (f ref) operationKey(number int) string { return fmt.Sprint(f.key(), "/", number%keptOperations) }

// begin names op, saves it with its record, and returns the reply to the write. The name holds
// the target and a number, which is how a poll finds it.
func (c *call) begin(r *http.Request, rec *record, op *operation) (*v2.Operation, error) {
	rec.Accepted++
	id := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s/%s/%s/%d", rec.Ref.Project, rec.Ref.Region, rec.Ref.ID, rec.Accepted))
	op.Name = rec.Ref.location() + "/operations/operation-" + id
	switch op.API {
	case functionsV1:
		op.Name = "operations/" + id
	case cloudRun:
		op.Name = rec.Ref.location() + "/operations/" + id
	}
	err := operationTable.In(rec.Ref.Project).Put(c.tx, rec.Ref.operationKey(rec.Accepted), op)
	return op.render(origin(r), 0), cmp.Or(err, c.save(rec))
}

// progress runs from 0 to 1, which means done.
func (op *operation) progress(now time.Time) float64 {
	if !now.Before(op.Ends) {
		return 1
	}
	return max(0, float64(now.Sub(op.Starts))/float64(op.Ends.Sub(op.Starts)))
}

// render serves all three APIs, whose operations differ only in their metadata.
func (op *operation) render(origin string, progress float64) *v2.Operation {
	out := &v2.Operation{Name: op.Name, Done: progress == 1}
	var result googleapi.RawMessage
	switch op.API {
	case functionsV1:
		out.Metadata = op.metadataV1(progress)
		if op.Result.Gen1 != nil {
			result = typed("cloud.functions.v1.CloudFunction", showGen1(origin, op.Target, op.Result))
		}
	case functionsV2:
		out.Metadata, out.ForceSendFields = op.metadataV2(progress), []string{"Done"}
		if op.Result.Gen2 != nil {
			result = typed("cloud.functions.v2.Function", showGen2(origin, op.Target, op.Result))
		}
	case cloudRun:
		out.Metadata = op.Request
		if op.Result.Service != nil {
			result = typed("cloud.run.v2.Service", op.Result.Service.show(origin, op.Target))
		}
	}
	switch {
	case !out.Done:
	case op.Failure != nil:
		out.Error = op.Failure
	case result != nil:
		out.Response = result
	case op.Response != nil:
		out.Response = op.Response
	default:
		out.Response = typed("protobuf.Empty", struct{}{})
	}
	return out
}

func (op *operation) kind() string { return strings.ToUpper(string(op.Verb)) + "_FUNCTION" }

func (op *operation) metadataV1(progress float64) googleapi.RawMessage {
	metadata := v1.OperationMetadataV1{
		Type: op.kind(), Target: op.Target.function(), Request: op.Request, VersionId: op.Version, UpdateTime: stamp(op.Starts),
	}
	if progress > 0 && op.Build != "" {
		metadata.BuildId, metadata.BuildName = op.Build, op.buildName()
	}
	if progress == 1 {
		metadata.UpdateTime = stamp(op.Ends)
	}
	return typed("cloud.functions.v1.OperationMetadataV1", metadata)
}

func (op *operation) metadataV2(progress float64) googleapi.RawMessage {
	metadata := v2.GoogleCloudFunctionsV2OperationMetadata{
		ApiVersion: "v2", Verb: string(op.Verb), OperationType: op.kind(), Target: op.Target.function(),
		RequestResource: op.Request, CreateTime: stamp(op.Starts),
	}
	if progress > 0 {
		metadata.Stages = op.stagesAt(progress)
		if op.Build != "" {
			metadata.BuildName = op.buildName()
		}
	}
	if progress == 1 {
		metadata.EndTime = stamp(op.Ends)
	}
	return typed("cloud.functions.v2.OperationMetadata", metadata)
}

// stagesAt shares the time evenly among the stages that are ever reached.
func (op *operation) stagesAt(progress float64) []*v2.GoogleCloudFunctionsV2Stage {
	stages := state.Clone(op.Stages)
	reached := slices.DeleteFunc(slices.Clone(stages), func(st *v2.GoogleCloudFunctionsV2Stage) bool { return st.State == "NOT_STARTED" })
	current := int(progress * float64(len(reached)))
	for i, stage := range reached {
		switch {
		case i == current:
			stage.State, stage.StateMessages = "IN_PROGRESS", nil
		case i > current:
			*stage = v2.GoogleCloudFunctionsV2Stage{Name: stage.Name, State: "NOT_STARTED"}
		}
	}
	return stages
}

func (c *call) getOperation(r *http.Request) (*v2.Operation, error) {
	name := r.URL.Path[len("/v1/"):]
	id, _ := base64.RawURLEncoding.DecodeString(r.PathValue("operation"))
	parts := strings.Split(string(id), "/")
	if len(parts) != 4 {
		return nil, missing(name)
	}
	at := ref{parts[0], parts[1], parts[2]}
	number, _ := strconv.Atoi(parts[3]) // The name is compared below.
	op, err := operationTable.In(at.Project).Peek(c.tx, at.operationKey(number))
	if op == nil || op.Name != name {
		return nil, cmp.Or(err, missing(name))
	}
	return op.render(origin(r), op.progress(c.now)), nil
}

// operations renders what one API did in a location, newest first for each function.
func (c *call) operations(r *http.Request, in ref, by api, latestOnly bool) ([]*v2.Operation, error) {
	records, err := c.readAll(in)
	var found []*v2.Operation
	for _, rec := range records {
		for number := rec.Accepted; number > max(0, rec.Accepted-keptOperations); number-- {
			op, err := operationTable.In(in.Project).Peek(c.tx, rec.Ref.operationKey(number))
			if err != nil {
				return nil, err
			}
			if op != nil && op.API == by && (in.ID == "" || in.ID == rec.Ref.ID) {
				found = append(found, op.render(origin(r), op.progress(c.now)))
				if latestOnly {
					break
				}
			}
		}
	}
	return found, err
}

func operationName(op *v2.Operation) string { return op.Name }

var filterTermV1 = lazy.Regexp(`(\w+):([^,\s]+)`)

// listOperationsV1 takes that API's own filter: project:P,location:R,function:F,latest:true.
func (c *call) listOperationsV1(r *http.Request) (*v2.ListOperationsResponse, error) {
	terms := map[string]string{"location": "-"}
	for _, term := range filterTermV1().FindAllStringSubmatch(r.URL.Query().Get("filter"), -1) {
		terms[term[1]] = term[2]
	}
	if terms["project"] == "" {
		return nil, invalidArgument.errorf("The filter must name a project, as in project:my-project")
	}
	all, err := c.operations(r, ref{terms["project"], terms["location"], terms["function"]}, functionsV1, terms["latest"] == "true")
	if err != nil {
		return nil, err
	}
	ops, next, err := listed(r, "", all, operationName)
	return &v2.ListOperationsResponse{Operations: ops, NextPageToken: next}, err
}

func (c *call) listOperationsV2(r *http.Request) (*v2.ListOperationsResponse, error) {
	all, err := c.operations(r, refOf(r), functionsV2, false)
	if err != nil {
		return nil, err
	}
	ops, next, err := listed(r, r.URL.Query().Get("filter"), all, operationName)
	return &v2.ListOperationsResponse{Operations: ops, NextPageToken: next}, err
}

// overAtOnce is the operation that r asks for, where that was over as soon as it was accepted.
func overAtOnce[T any](r *http.Request, kind string, result T) *v2.Operation {
	return &v2.Operation{Name: strings.TrimPrefix(r.URL.Path, "/v1/"), Done: true, Response: typed(kind, result)}
}
