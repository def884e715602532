package aws

import (
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fnwatch/fnwatch/deployer"
)

const (
	// signatureLife is how long Lambda lets a request take to arrive. It says so only at the end.
	signatureLife = 5 * time.Minute
	// fairSample is how much of an upload shows the speed of the link.
	fairSample = 15 * time.Second
)

// timedClient gives up a direct upload that Lambda is bound to refuse. If there is a
// bucket to turn to, it does so as soon as the speed so far says that it will.
type timedClient struct {
	aws.HTTPClient
	now       func() time.Time
	hasBucket bool
}

func (c timedClient) Do(req *http.Request) (*http.Response, error) {
	if req.Body != nil && req.ContentLength > 0 {
		req.Body = &timedBody{ReadCloser: req.Body, client: c, began: c.now(), length: req.ContentLength}
	}
	return c.HTTPClient.Do(req)
}

type timedBody struct {
	io.ReadCloser
	client       timedClient
	began        time.Time
	length, sent int64
}

func (b *timedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.sent += int64(n)
	if n > 0 && hopeless(b.client.now().Sub(b.began), float64(b.sent)/float64(b.length), b.client.hasBucket) {
		return 0, final{deployer.Errorf(errLate, `the zip takes over five minutes to send, which is all that Lambda allows; add "bucket:" to fnwatch.yaml so that zips go through S3`)}
	}
	return n, err
}

func hopeless(elapsed time.Duration, share float64, hasBucket bool) bool {
	if hasBucket && elapsed >= fairSample {
		return elapsed.Seconds() > share*signatureLife.Seconds()
	}
	return elapsed > signatureLife
}

// final keeps the SDK from taking an error for a broken connection, and trying again.
type final struct{ error }

func (final) RetryableError() bool { return false }

func (f final) Unwrap() error { return f.error }
