package gcp

import (
	"context"
	"fmt"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
)

// api is what the two generations do differently, for one function.
type api interface {
	get(ctx context.Context) (*state, error)
	// send makes the one call that creates the function or patches it from base.
	send(ctx context.Context, base *state, c change) (operation, error)
	operation(ctx context.Context, name string) (operation, error)
	// uploadURL returns a signed URL, as the source that it will be once filled.
	uploadURL(ctx context.Context, base *state) (source, error)
	downloadURL(ctx context.Context) (string, error)
	// neverShared reports whether the function's IAM policy has yet to be written.
	neverShared(ctx context.Context) (bool, error)
	// makePublic lets anyone call the function.
	makePublic(ctx context.Context) error
}

// state is one read of a function, in terms that both generations share.
type state struct {
	exists     bool
	generation int
	settings   settings
	trigger    trigger
	labels     map[string]string
	url        string
	kmsKey     string
	build      string // the resource name of the last one
	modified   time.Time

	// version is the Cloud Run revision, or generation 1's count of attempts.
	version string
	// revision changes with every write, and success only with those that work.
	revision, success string
	fingerprint       string
	busy, failure     string

	// source is the object that the function was built from: the one that was sent
	// on generation 1, and Google's copy of it on generation 2.
	source source

	// service is the resource name of generation 2's Cloud Run service, serviceURL
	// its address, and servesAll whether version gets all of its traffic.
	service, serviceURL string
	servesAll           bool

	// whole is generation 1's own record: some organisation policies refuse a
	// patch that does not repeat it.
	whole *v1.CloudFunction
}

// healthy reports whether the function is at rest with the code that it claims.
func (s *state) healthy() bool { return s.exists && s.busy == "" && s.failure == "" }

// source is where Google reads a zip from.
type source struct {
	bucket, object string
	generation     int64
	uploadURL      string
}

// String gives the object's address as gcloud does, and never the signed URL.
func (s source) String() string {
	return fmt.Sprintf("gs://%s/%s#%d", s.bucket, s.object, s.generation)
}

// change is the content of one write.
type change struct {
	// settings are all of them; a patch applies only the fields listed.
	settings settings
	fields   []field
	labels   map[string]string
	source   *source // nil keeps the present one
}

// operation is one look at a deploy that Google has accepted.
type operation struct {
	name  string
	done  bool
	stage string
	// version is what a deploy that worked has made, if Google says.
	version  string
	buildLog string
	// code is a gRPC code, and zero unless the deploy failed.
	code    int64
	message string
}

// parseTime reads a timestamp that is only shown or sorted by, so a missing one
// is no error.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t
}
