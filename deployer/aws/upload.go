package aws

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/size"
)

// maxInlineZip is the size from which Lambda takes a zip only through S3.
const maxInlineZip = 50 << 20

const (
	// hashMetadata marks the objects that fnwatch stored, with the zip's hash.
	hashMetadata    = "fnwatch-sha256"
	followsMetadata = "fnwatch-follows"
)

// staged is a zip as a Lambda call takes it: inline, or in a bucket.
type staged struct {
	sha256      string
	zip         []byte // only a stand-in
	bucket, key *string
	// option makes the call send the zip, and report its progress.
	option func(*lambda.Options)
	// release must follow that call.
	release func()
}

// Object returns the bucket key under which a function's zip is stored.
func Object(name, digest string) string { return "fnwatch/" + name + "/" + digest + ".zip" }

func (f *function) objectKey(digest string, layer bool) string {
	if layer {
		digest = "layer-" + digest
	}
	return Object(f.target.Name, digest)
}

// zipOf returns a's zip, if there is a way to send it.
func (f *function) zipOf(ctx context.Context, a *builder.Archive) (builder.Zip, error) {
	zip, err := a.Zip(ctx)
	if err == nil && zip.Size >= maxInlineZip && f.spec.Bucket == "" {
		err = fmt.Errorf(`the zip is %s, and Lambda takes %s or more only through S3; add "bucket:" with a bucket in %s to fnwatch.yaml`, size.Format(zip.Size), size.Format(maxInlineZip), f.target.Region)
	}
	return zip, err
}

// send stages one of the artifact's zips for call, which hands it to Lambda, and
// returns the zip's hash. doing is as in explain.
func (f *function) send(ctx context.Context, d deployer.Deployment, a *builder.Archive, doing string, call func(*staged) error) (sha256 string, err error) {
	s, err := f.stage(ctx, d, a)
	if err != nil {
		return "", err
	}
	err = f.explain(ctx, doing, call(s))
	s.release()
	if errors.Is(err, errLate) && s.bucket == nil && f.spec.Bucket != "" {
		f.provider.slowLink.Store(true)
		return f.send(ctx, d, a, doing, call)
	}
	return s.sha256, err
}

func (f *function) stage(ctx context.Context, d deployer.Deployment, a *builder.Archive) (*staged, error) {
	zip, err := f.zipOf(ctx, a)
	if err != nil {
		return nil, err
	}
	s := &staged{sha256: zip.SHA256, option: func(*lambda.Options) {}, release: func() {}}
	if zip.Size >= maxInlineZip || (f.spec.Bucket != "" && f.provider.slowLink.Load()) {
		s.bucket, s.key = &f.spec.Bucket, new(f.objectKey(a.Digest(), a == d.Artifact.Layer))
		return s, f.putObject(ctx, d, zip, *s.key)
	}

	file, err := os.Open(zip.Path)
	if err != nil {
		return nil, err
	}
	if err := f.provider.inline.Acquire(ctx, zip.Size); err != nil {
		file.Close()
		return nil, err
	}
	s.release = func() {
		file.Close()
		f.provider.inline.Release(zip.Size)
	}
	s.zip = []byte(rand.Text())
	s.option = func(o *lambda.Options) {
		o.APIOptions = append(o.APIOptions, streamZip(s.zip, io.NewSectionReader(file, 0, zip.Size)))
		o.HTTPClient = meteredClient{timedClient{o.HTTPClient, f.provider.now, f.spec.Bucket != ""}, zip.Size, d.Progress}
	}
	d.Progress(deployer.Progress{Stage: "upload", Total: zip.Size})
	return s, nil
}

func (f *function) putObject(ctx context.Context, d deployer.Deployment, zip builder.Zip, key string) error {
	client := f.clients.s3()
	// Without s3:ListBucket a missing object reads as forbidden, so any error means "upload".
	if head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &f.spec.Bucket, Key: &key}); err == nil && head.Metadata[hashMetadata] == zip.SHA256 {
		return nil
	}
	file, err := os.Open(zip.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	d.Progress(deployer.Progress{Stage: "upload", Total: zip.Size})
	_, err = client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &f.spec.Bucket, Key: &key, Body: file,
		ContentLength:  &zip.Size,
		ContentType:    new("application/zip"),
		ChecksumSHA256: &zip.SHA256,
		Metadata:       map[string]string{hashMetadata: zip.SHA256, followsMetadata: d.Follows()},
	}, func(o *s3.Options) { o.HTTPClient = meteredClient{o.HTTPClient, zip.Size, d.Progress} })
	return f.explain(ctx, "upload to the bucket "+f.spec.Bucket, err)
}

// meteredClient reports how much of a request's body has been sent, scaled to
// the zip's size, since Lambda takes it in base64.
type meteredClient struct {
	aws.HTTPClient
	size     int64
	progress func(deployer.Progress)
}

func (c meteredClient) Do(req *http.Request) (*http.Response, error) {
	if req.Body != nil && req.ContentLength > 0 {
		req.Body = &meteredBody{ReadCloser: req.Body, client: c, length: req.ContentLength}
	}
	return c.HTTPClient.Do(req)
}

type meteredBody struct {
	io.ReadCloser
	client       meteredClient
	length, sent int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.sent += int64(n); n > 0 {
		b.client.progress(deployer.Progress{Stage: "upload", Done: b.sent * b.client.size / b.length, Total: b.client.size})
	}
	return n, err
}
