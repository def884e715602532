package gcp

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"

	"github.com/fnwatch/fnwatch/deployer"
)

// onRun is the generation of a function that is only a Cloud Run service.
const onRun = deployer.GenerationRun

// generationName spells a generation as the config does.
func generationName(generation int) string {
	if generation == onRun {
		return "run"
	}
	return strconv.Itoa(generation)
}

// api is what the three generations do differently, for one function.
type api interface {
	get(ctx context.Context) (*state, error)
	// prepare does what must come before the write of d, such as an upload. It
	// returns nil if the function's present code will do.
	prepare(ctx context.Context, base *state, d deployer.Deployment) (*source, error)
	// send makes the one call that creates the function or patches it from base.
	send(ctx context.Context, base *state, c change) (operation, error)
	delete(ctx context.Context, s *state) (operation, error)
	operation(ctx context.Context, name string) (operation, error)
	// access reads who may call the function.
	access(ctx context.Context, s *state) (access, error)
	// makePublic lets anyone call the function.
	makePublic(ctx context.Context) error
}

// sourceKeeper is the api of a generation for which Google keeps the source.
type sourceKeeper interface {
	// uploadURL returns a signed URL, as the source that it will be once filled.
	uploadURL(ctx context.Context, base *state) (source, error)
	downloadURL(ctx context.Context) (string, error)
}

// state is one read of a function, in terms that all generations share.
type state struct {
	exists     bool
	generation int
	settings   settings
	// trigger is not filled in for a Cloud Run function; see [function.triggerOf].
	trigger  trigger
	labels   map[string]string
	url      string
	kmsKey   string
	build    string // the resource name of the last one
	modified time.Time

	// version is the Cloud Run revision, or generation 1's count of attempts.
	version string
	// number is that of the last deploy that worked, and attempts that of the last of all.
	number, attempts int
	// revision changes with every deploy, and success only with those that work.
	// A move of traffic changes neither.
	revision, success string
	fingerprint       string
	busy, failure     string

	// source is the object that the function was built from: the one that was sent,
	// or on generation 2 Google's copy of it.
	source source
	// builtForRun is set if the Functions API did not build the code, and so cannot
	// hand it over. The source is then empty unless Cloud Run says where it is.
	builtForRun bool
	// resend is set if the Functions API's own settings are not the ones that should
	// stay, because they were lost in a failed create or changed through Cloud Run.
	resend bool

	// service is the resource name of the Cloud Run service, and serviceURL its address.
	service, serviceURL string
	// servesAll is generation 2's own word that version gets all traffic. It stands
	// in for run, which is nil if the service may not be read.
	servesAll bool

	// These are Google's own records, for the fields that settings leaves out. For a
	// sandbox that is yet to be created, they are those of the function that it copies.
	first  *v1.CloudFunction
	second *v2.Function
	run    *runService
	// readPast is set if the last call to read generation 2 could not show that a deploy has begun.
	readPast bool
}

// healthy reports whether the function is at rest with the code that it claims.
func (s *state) healthy() bool { return s.exists && s.busy == "" && s.failure == "" }

// neverWorked reports whether the function is missing, or is what a failed create
// leaves on generation 2, which shows neither settings nor a trigger.
func (s *state) neverWorked() bool {
	return !s.exists || (s.generation == 2 && s.failure != "" && s.version == "")
}

// source is where Google reads a zip from.
type source struct {
	bucket, object string
	generation     int64
	uploadURL      string
	// built is what Cloud Build made of it, for a Cloud Run function.
	built image
}

// parseSource reads gs://BUCKET/OBJECT, with or without #GENERATION.
func parseSource(address string) (s source) {
	address, generation, _ := strings.Cut(strings.TrimPrefix(address, "gs://"), "#")
	s.bucket, s.object, _ = strings.Cut(address, "/")
	s.generation, _ = strconv.ParseInt(generation, 10, 64) // zero stands for the newest
	return s
}

// String gives the object's address as gcloud does, and never the signed URL.
func (s source) String() string {
	return fmt.Sprintf("gs://%s/%s#%d", s.bucket, s.object, s.generation)
}

func (s source) sameObject(other source) bool {
	return s.bucket == other.bucket && s.object == other.object
}

// change is the content of one write.
type change struct {
	// settings are all of them; a patch applies only the labels and the fields listed.
	settings settings
	fields   []field
	source   *source // nil keeps the present one
}

// sets reports whether c changes any of fields.
func (c change) sets(fields ...field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return slices.Contains(c.fields, f) })
}

// parseTime reads a timestamp that is only shown or sorted by, so a missing one
// is no error.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t
}
