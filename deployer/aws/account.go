package aws

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
)

// accountPin holds a provider to one account: the declared one, or else the first
// that it meets.
type accountPin struct {
	declared string

	mu     sync.Mutex
	pinned string
}

func (a *accountPin) get() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.pinned
}

func (a *accountPin) admit(account string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.declared != "" && account != a.declared:
		return deployer.Errorf(deployer.ErrAccount, "the credentials belong to account %s, but the config pins %s; switch profile or credentials, or change aws.account", account, a.declared)
	case a.pinned != "" && account != a.pinned:
		return deployer.Errorf(deployer.ErrAccount, "the credentials now belong to account %s, but this run began in %s; switch back, or start fnwatch again", account, a.pinned)
	}
	a.pinned = account
	return nil
}

// verifier remembers which access key was last shown to belong to the account.
type verifier struct {
	mu  sync.Mutex
	key string
	// refusal stands for the rest of the session, so that 200 functions do not
	// each wait for the same answer.
	refusal error
}

// verified hands out credentials only once STS has said whose they are. Every
// request is signed through it, so none can reach another account, even when a
// credential process changes its answer in the middle of a deploy.
type verified struct {
	session *session
	sts     *sts.Client
}

func (v verified) Retrieve(ctx context.Context) (aws.Credentials, error) {
	state := &v.session.verifier
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.refusal != nil {
		return aws.Credentials{}, state.refusal
	}
	creds, err := v.retrieve(ctx, state.key)
	if err == nil {
		state.key = creds.AccessKeyID
	} else if errors.Is(err, deployer.ErrCredentials) || errors.Is(err, deployer.ErrAccount) {
		state.refusal = err
		v.session.spent.Store(true)
	}
	return creds, err
}

func (v verified) retrieve(ctx context.Context, knownKey string) (aws.Credentials, error) {
	creds, err := v.session.config.Credentials.Retrieve(ctx)
	switch {
	case ctx.Err() != nil:
		return aws.Credentials{}, ctx.Err()
	case err != nil:
		return aws.Credentials{}, v.session.explainRetrieval(ctx, err)
	case creds.AccessKeyID == knownKey:
		return creds, nil
	}
	identity, err := v.sts.GetCallerIdentity(ctx, nil, func(o *sts.Options) {
		o.Credentials = credentials.StaticCredentialsProvider{Value: creds}
	})
	if err != nil {
		return aws.Credentials{}, v.session.classify(ctx, "check the AWS account", err, nil)
	}
	return creds, v.session.provider.account.admit(aws.ToString(identity.Account))
}

// explainRetrieval says why the SDK's chain gave no credentials.
func (s *session) explainRetrieval(ctx context.Context, err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The SDK's text quotes all that the process printed, keys included.
		return s.refused("the profile's credential_process failed, or printed more than its JSON")
	}
	if strings.Contains(err.Error(), "IMDS") {
		return s.refused("none were found") // the chain's last resort, which only EC2 has
	}
	if classified := s.classify(ctx, "renew the AWS credentials", err, nil); errors.Is(classified, deployer.ErrTransient) {
		return classified
	}
	return s.refused(redact.Text(err.Error(), nil))
}
