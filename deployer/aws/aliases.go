package aws

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

// noRevision marks an existing alias on a server that keeps no revisions.
const noRevision = "none"

// plainName matches the characters that Lambda allows in a function's or alias's name.
var plainName = lazy.Regexp(`^[\w-]+$`)

func (f *function) CheckAlias(name string) error {
	if !plainName().MatchString(name) || len(name) > 128 || strings.Trim(name, "0123456789") == "" {
		return fmt.Errorf("%q cannot be a Lambda alias; use up to 128 letters, digits, - and _, and not digits alone", name)
	}
	return nil
}

func (f *function) aliases(ctx context.Context) ([]deployer.Alias, error) {
	var aliases []deployer.Alias
	pages := lambda.NewListAliasesPaginator(f.clients.lambda, &lambda.ListAliasesInput{FunctionName: &f.target.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, f.explain(ctx, "list the aliases", err)
		}
		for _, a := range page.Aliases {
			aliases = append(aliases, aliasOf(a))
		}
	}
	return aliases, nil
}

func aliasOf(a types.AliasConfiguration) deployer.Alias {
	routes := []deployer.Route{{Version: aws.ToString(a.FunctionVersion), Percent: 100}}
	if a.RoutingConfig != nil {
		for version, weight := range a.RoutingConfig.AdditionalVersionWeights {
			routes[0].Percent = percent(1 - weight)
			routes = append(routes, deployer.Route{Version: version, Percent: percent(weight)})
		}
	}
	return deployer.Alias{
		Name:     aws.ToString(a.Name),
		Routes:   routes,
		Note:     aws.ToString(a.Description),
		Revision: cmp.Or(aws.ToString(a.RevisionId), noRevision),
	}
}

// percent rounds away the noise that would show 7% as 7.000000000000001.
func percent(weight float64) float64 { return math.Round(weight*1e8) / 1e6 }

// qualifier returns the version or alias that a function's ARN ends in, if any.
func qualifier(arn string) string {
	return strings.TrimPrefix(arn[len(unqualified(arn)):], ":")
}

func (f *function) SetAlias(ctx context.Context, alias deployer.Alias) error {
	// An empty map, unlike a nil one, ends a canary.
	routing := &types.AliasRoutingConfiguration{AdditionalVersionWeights: map[string]float64{}}
	for i, route := range alias.Routes {
		if i > 0 {
			routing.AdditionalVersionWeights[route.Version] = route.Percent / 100
		}
		if route.Version == deployer.Latest {
			continue
		}
		version, err := f.awaitVersion(ctx, route.Version)
		if err != nil {
			return err
		}
		if version.State == types.StateInactive && route.Percent > 0 {
			if err := f.wake(ctx, route.Version, alias.Name); err != nil {
				return err
			}
		}
	}
	if alias.Revision == "" {
		in := &lambda.CreateAliasInput{FunctionName: &f.target.Name, Name: &alias.Name, FunctionVersion: &alias.Routes[0].Version, Description: &alias.Note}
		if len(alias.Routes) > 1 {
			in.RoutingConfig = routing
		}
		_, err := f.clients.lambda.CreateAlias(ctx, in)
		return f.explain(ctx, "create the alias "+alias.Name, err)
	}
	in := &lambda.UpdateAliasInput{FunctionName: &f.target.Name, Name: &alias.Name, FunctionVersion: &alias.Routes[0].Version, Description: &alias.Note, RoutingConfig: routing}
	if alias.Revision != noRevision {
		in.RevisionId = &alias.Revision
	}
	out, err := f.clients.lambda.UpdateAlias(ctx, in)
	if isMissing(err) {
		return deployer.ErrChanged
	} else if err != nil {
		return f.explain(ctx, "move the alias "+alias.Name, err)
	}
	return f.awaitWarm(ctx, aliasOf(types.AliasConfiguration{Name: &alias.Name, FunctionVersion: in.FunctionVersion, RoutingConfig: out.RoutingConfig}))
}

func (f *function) RemoveAlias(ctx context.Context, name string) error {
	_, err := f.clients.lambda.DeleteAlias(ctx, &lambda.DeleteAliasInput{FunctionName: &f.target.Name, Name: &name})
	return f.explain(ctx, "remove the alias "+name, err)
}
