// Package gcp deploys to Google Cloud Functions, of generations 1 and 2 and on Cloud Run.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// Options say which project to reach, and how.
type Options struct {
	// Project defaults to GOOGLE_CLOUD_PROJECT, CLOUDSDK_CORE_PROJECT, and then
	// the credentials' own.
	Project string
	// Region is for the functions that do not name one.
	Region string
	// Local, if set, replaces Google, and the environment is ignored.
	Local *Local
}

// Local is the address and the secret of the local cloud.
type Local struct {
	Endpoint, Secret string
}

// Provider is one Google Cloud project. It is a [deployer.Provider] and a
// [deployer.LogReader].
type Provider struct {
	region   string
	endpoint string // empty for Google itself
	login    login
	clients  func() (*clients, error)
	pace     *pace

	mu      sync.Mutex
	project string
	// generations saves a read: it tells which API to ask first.
	generations map[deployer.Target]int
	// ownBuckets has the names of the default buckets that are known to be the project's.
	ownBuckets sync.Map
}

// New returns a provider. It reads no file and makes no call.
func New(o Options) *Provider {
	p := &Provider{generations: map[deployer.Target]int{}}
	if o.Local != nil {
		p.project, p.region = cmp.Or(o.Project, "local"), cmp.Or(o.Region, "us-central1")
		p.endpoint, p.login = o.Local.Endpoint, fixedToken(o.Local.Secret)
	} else {
		p.project = cmp.Or(o.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"), os.Getenv("CLOUDSDK_CORE_PROJECT"))
		p.region = o.Region
		p.endpoint, p.login = os.Getenv("FNWATCH_GCP_ENDPOINT"), fixedToken(os.Getenv("FNWATCH_GCP_TOKEN"))
		if p.endpoint == "" {
			p.login = &defaultLogin{}
		}
	}
	p.pace = newPace(p.endpoint != "")
	p.clients = sync.OnceValues(func() (*clients, error) { return newClients(p.endpoint, p.login) })
	return p
}

// These become parts of URLs, so they are held to Google's own rules.
var (
	functionName = lazy.Regexp(`^[A-Za-z]([\w-]{0,61}[A-Za-z0-9])?$`)
	regionName   = lazy.Regexp(`^[a-z][a-z0-9-]*$`)
	projectName  = lazy.Regexp(`^[a-z0-9][a-z0-9.:-]*$`)
)

// Open implements [deployer.Provider]. It makes no call.
func (p *Provider) Open(_ context.Context, spec deployer.Spec) (deployer.Function, error) {
	region := cmp.Or(spec.Region, p.region)
	switch {
	case p.endpoint != "" && !isHTTP(p.endpoint):
		return nil, errors.New("FNWATCH_GCP_ENDPOINT is not an http or https address; write it like http://127.0.0.1:8080")
	case region == "":
		return nil, deployer.Errorf(deployer.ErrNoRegion, `no Google region is set; add "region:" under "gcp:" in fnwatch.yaml`)
	case !regionName().MatchString(region):
		return nil, fmt.Errorf("%q is not a Google region; write it like europe-west1", region)
	case !functionName().MatchString(spec.Name):
		return nil, fmt.Errorf(`%q cannot name a Google function; set "name:" to at most 63 letters, digits, - and _, from a letter to a letter or digit`, spec.Name)
	case searchOrder[cmp.Or(spec.Settings.GCP.Generation, 2)] == nil:
		return nil, fmt.Errorf(`there is no generation %d; set "generation:" to 1, 2 or run`, spec.Settings.GCP.Generation)
	case spec.Settings.GCP.Object != "" && spec.Bucket == "":
		return nil, errors.New(`object needs a bucket to be in; add "bucket:" under "gcp:" in fnwatch.yaml`)
	}
	project, err := p.findProject()
	if err != nil {
		return nil, err
	}
	clients, err := p.clients()
	if err != nil {
		return nil, err
	}
	spec.Bucket = bucketName(spec.Bucket)
	f := &function{
		provider: p, clients: clients, pace: p.pace, spec: spec,
		target: deployer.Target{Cloud: builder.GCP, Endpoint: p.endpoint, Account: project, Region: region, Name: spec.Name},
	}
	if f, err = f.sandbox(spec.Sandbox); err != nil {
		return nil, err
	}
	return f, nil
}

// findProject keeps the first answer, so that logging in again cannot move a
// running watch to another project.
func (p *Provider) findProject() (project string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.project == "" {
		if p.project, err = p.login.project(); err != nil {
			return "", err
		}
	}
	switch {
	case p.project == "":
		return "", deployer.Errorf(deployer.ErrNoProject, `no Google project is set; add "project:" under "gcp:" in fnwatch.yaml, or set GOOGLE_CLOUD_PROJECT`)
	case !projectName().MatchString(p.project):
		return "", fmt.Errorf("%q is not a Google project ID; `gcloud projects list` shows yours", p.project)
	}
	return p.project, nil
}

func isHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// bucketName accepts a bucket as gcloud spells it too.
func bucketName(bucket string) string {
	return strings.TrimSuffix(strings.TrimPrefix(bucket, "gs://"), "/")
}
