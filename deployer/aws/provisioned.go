package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/internal/redact"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// When an alias with provisioned concurrency moves, Lambda keeps all of its traffic on
// the old version, with a weight of its own, until the new version is warm. If the new
// version cannot start, that weight stays.

const (
	warming       = types.ProvisionedConcurrencyStatusEnumInProgress
	warmingFailed = types.ProvisionedConcurrencyStatusEnumFailed
)

// provisioned returns the provisioned concurrency of each version or alias that has any.
func (f *function) provisioned(ctx context.Context) (map[string]types.ProvisionedConcurrencyConfigListItem, error) {
	configs := map[string]types.ProvisionedConcurrencyConfigListItem{}
	pages := lambda.NewListProvisionedConcurrencyConfigsPaginator(f.clients.lambda, &lambda.ListProvisionedConcurrencyConfigsInput{FunctionName: &f.target.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if isUnserved(err) {
			break
		} else if err != nil {
			return nil, f.explain(ctx, "list provisioned concurrency", err)
		}
		for _, config := range page.ProvisionedConcurrencyConfigs {
			configs[qualifier(aws.ToString(config.FunctionArn))] = config
		}
	}
	return configs, nil
}

// markWarming tells Lambda's own weights in r from canaries. An alias whose new version
// failed to warm is given with the version that serves as its primary, so that a
// rollback keeps that one.
func (f *function) markWarming(ctx context.Context, r *deployer.Releases) error {
	if !slices.ContainsFunc(r.Aliases, func(a deployer.Alias) bool { return len(a.Routes) > 1 }) {
		return nil
	}
	provisioned, err := f.provisioned(ctx)
	for i, a := range r.Aliases {
		status := provisioned[a.Name].Status
		r.Aliases[i].Busy = len(a.Routes) > 1 && status == warming
		if status == warmingFailed && heldBack(a) {
			if v := slices.IndexFunc(r.Versions, func(v deployer.Version) bool { return v.ID == a.Routes[0].Version }); v >= 0 {
				r.Versions[v].Failed = true
			}
			slices.Reverse(a.Routes)
		}
	}
	return err
}

// heldBack reports whether none of a's traffic reaches its primary version.
func heldBack(a deployer.Alias) bool { return len(a.Routes) > 1 && a.Routes[0].Percent == 0 }

// awaitWarm waits until the provisioned concurrency of an alias, if it has any, has
// followed the move that left the alias as moved.
func (f *function) awaitWarm(ctx context.Context, moved deployer.Alias) error {
	ctx, cancel := context.WithTimeoutCause(ctx, updateTimeout, fmt.Errorf("the provisioned concurrency of %s is still not ready after %v", moved.Name, updateTimeout))
	defer cancel()
	// A failure may be left over from an earlier move, which this one undoes.
	ours := heldBack(moved)
	return poll.Until(ctx, slowestPoll, func() (bool, error) {
		provisioned, err := f.provisioned(ctx)
		config := provisioned[moved.Name]
		if ours = ours || config.Status == warming; ours && config.Status == warmingFailed {
			return false, fmt.Errorf("version %s failed to start for the provisioned concurrency of %s (%s); `fnwatch logs` may say why, and `fnwatch rollback` returns %[2]s to the version that it served before",
				moved.Routes[0].Version, moved.Name, redact.Text(cmp.Or(aws.ToString(config.StatusReason), "Lambda gave no reason"), f.secrets()))
		}
		return config.Status != warming, err
	})
}
