package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/fnwatch/fnwatch/deployer"
)

const localRegion = "us-east-1"

// session is one reading of the SDK's configuration. The SDK reads its files only
// once, so renewed credentials need a new session.
type session struct {
	provider *Provider
	config   aws.Config
	region   string      // for functions that name none; it may be empty
	files    string      // the state of the shared files when they were read
	spent    atomic.Bool // its credentials were refused
	verifier verifier

	mu      sync.Mutex
	regions map[string]*clients
}

// clients are one region's. Most runs need only Lambda's, so the rest are lazy.
type clients struct {
	credentials aws.CredentialsProvider
	endpoint    string // Lambda's, if it is a custom one
	lambda      *lambda.Client
	transport   func() http.RoundTripper // for signed URLs
	s3          func() *s3.Client
	logs        func() *cloudwatchlogs.Client
	metrics     func() *cloudwatch.Client
	stacks      func() *cloudformation.Client
}

// connect returns the session. Assuming a role takes a region, so the function's own
// stands in when the SDK's configuration has none.
func (p *Provider) connect(ctx context.Context, functionRegion string) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	files := sharedFiles()
	if s := p.session; s != nil && !s.spent.Load() && s.files == files && s.config.Region != "" {
		return s, nil
	}
	cfg, err := p.loadConfig(ctx, p.opts.Region)
	region := cfg.Region
	if err == nil && region == "" && functionRegion != "" {
		cfg, err = p.loadConfig(ctx, functionRegion)
	}
	if err != nil {
		return nil, deployer.Errorf(deployer.ErrCredentials, "cannot read the AWS configuration: %v; check aws.profile, AWS_PROFILE and the files in ~/.aws", err)
	}
	cfg.Retryer = newRetryer
	cfg.Logger = logging.Nop{}
	p.session = &session{provider: p, config: cfg, region: region, files: files, regions: map[string]*clients{}}
	return p.session, nil
}

func (p *Provider) loadConfig(ctx context.Context, region string) (aws.Config, error) {
	if local := p.opts.Local; local != nil {
		return aws.Config{
			Region:       cmp.Or(region, localRegion),
			BaseEndpoint: &local.Endpoint,
			Credentials:  credentials.NewStaticCredentialsProvider(local.Secret, "local", ""),
			// Every service is at one address, so they share connections. Tests can reroute this client too.
			HTTPClient: http.DefaultClient,
		}, nil
	}
	return config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithSharedConfigProfile(p.opts.Profile))
}

// sharedFiles describes the SDK's two files closely enough to notice a change.
func sharedFiles() string {
	var state []byte
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()),
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
	} {
		if info, err := os.Stat(path); err == nil {
			state = fmt.Appendln(state, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(state)
}

func (s *session) clientsIn(region string) *clients {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c, ok := s.regions[region]; ok {
		return c
	}
	cfg := s.config.Copy()
	cfg.Region = region
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), addDeadline)
	cfg.Credentials = verified{session: s, sts: sts.NewFromConfig(cfg)}

	limits := &s.provider.limits
	c := &clients{
		credentials: cfg.Credentials,
		lambda: lambda.NewFromConfig(cfg, func(o *lambda.Options) {
			o.APIOptions = append(o.APIOptions, limits.middleware(region, o.BaseEndpoint))
		}),
		s3: sync.OnceValue(func() *s3.Client {
			// A custom endpoint has no DNS names for buckets.
			return s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil })
		}),
		logs: sync.OnceValue(func() *cloudwatchlogs.Client {
			return cloudwatchlogs.NewFromConfig(cfg, func(o *cloudwatchlogs.Options) {
				o.APIOptions = append(o.APIOptions, limits.middleware(region, o.BaseEndpoint))
			})
		}),
		metrics: sync.OnceValue(func() *cloudwatch.Client { return cloudwatch.NewFromConfig(cfg) }),
		stacks:  sync.OnceValue(func() *cloudformation.Client { return cloudformation.NewFromConfig(cfg) }),
	}
	c.transport = sync.OnceValue(func() http.RoundTripper {
		// The SDK has a client of its own only for such settings as AWS_CA_BUNDLE.
		if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
			return client.GetTransport()
		}
		return http.DefaultTransport
	})
	c.endpoint = aws.ToString(c.lambda.Options().BaseEndpoint)
	s.regions[region] = c
	return c
}

// refused ends the session, and returns the error that tells how to sign in.
func (s *session) refused(cause string) error {
	s.spent.Store(true)
	login := "aws sso login"
	if profile := cmp.Or(s.provider.opts.Profile, os.Getenv("AWS_PROFILE")); profile != "" {
		login += " --profile " + profile
	}
	return deployer.Errorf(deployer.ErrCredentials, "AWS credentials are missing or have expired (%s); run `%s` or `aws configure`", cause, login)
}
