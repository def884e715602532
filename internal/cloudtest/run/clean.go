package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/oauth2"
	gen1 "google.golang.org/api/cloudfunctions/v1"
	gen2 "google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/option"
	runv2 "google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/internal/cloudtest"
	"github.com/fnwatch/fnwatch/internal/poll"
)

// A run's prefix is prefixStart, random characters and a hyphen.
const (
	prefixStart  = "fnwatch-test-"
	prefixRandom = 8
)

func checkPrefix(prefix string) error {
	if !strings.HasPrefix(prefix, prefixStart) || len(prefix) != len(prefixStart)+prefixRandom+1 {
		return fmt.Errorf("%q is not the prefix of a run; write it like %sab2cd3ef-", prefix, prefixStart)
	}
	return nil
}

// inventory maps the name of each function in the region to the call that deletes it.
type inventory map[string]func() error

// clean deletes the functions that have the target's prefix, and waits until they have gone.
// One that is still being deployed refuses at first.
func clean(target cloudtest.Target) error {
	if err := checkPrefix(target.Prefix); err != nil {
		return err
	}
	list := listLambda
	if target.Project != "" {
		list = listGoogle
	}
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	var refusal error
	err := poll.Until(ctx, 10*time.Second, func() (gone bool, err error) {
		functions, err := list(ctx, target)
		gone = true
		for name, remove := range functions {
			if strings.HasPrefix(name, target.Prefix) {
				gone, refusal = false, remove()
			}
		}
		return gone, err
	})
	if err != nil {
		return fmt.Errorf("cannot list or delete the functions named %s*: %w", target.Prefix, errors.Join(err, refusal))
	}
	return nil
}

func listLambda(ctx context.Context, target cloudtest.Target) (inventory, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(target.Region))
	if err != nil {
		return nil, err
	}
	identity, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return nil, err
	} else if *identity.Account != target.Account {
		return nil, fmt.Errorf("the credentials belong to account %s, not %s", *identity.Account, target.Account)
	}
	client, functions := lambda.NewFromConfig(cfg), inventory{}
	for pages := lambda.NewListFunctionsPaginator(client, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, f := range page.Functions {
			functions[*f.FunctionName] = func() error {
				// There is a log group only if the function ran and its role may write logs.
				_, _ = cloudwatchlogs.NewFromConfig(cfg).DeleteLogGroup(ctx, &cloudwatchlogs.DeleteLogGroupInput{LogGroupName: new("/aws/lambda/" + *f.FunctionName)})
				_, err := client.DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: f.FunctionName})
				return err
			}
		}
	}
	return functions, nil
}

func listGoogle(ctx context.Context, target cloudtest.Target) (inventory, error) {
	var options []option.ClientOption
	if endpoint := os.Getenv("FNWATCH_GCP_ENDPOINT"); endpoint != "" {
		token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: os.Getenv("FNWATCH_GCP_TOKEN")})
		options = append(options, option.WithEndpoint(endpoint+"/"), option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: token}}))
	}
	first, err1 := gen1.NewService(ctx, options...)
	second, err2 := gen2.NewService(ctx, options...)
	cloudRun, err3 := runv2.NewService(ctx, options...)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	parent, functions := "projects/"+target.Project+"/locations/"+target.Region, inventory{}
	services := cloudRun.Projects.Locations.Services
	err := services.List(parent).Pages(ctx, func(page *runv2.GoogleCloudRunV2ListServicesResponse) error {
		for _, s := range page.Services {
			functions[path.Base(s.Name)] = func() error {
				_, err := services.Delete(s.Name).Context(ctx).Do()
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A function replaces the service that runs it. The second generation's API lists both
	// generations, and each deletes its own.
	err = second.Projects.Locations.Functions.List(parent).Pages(ctx, func(page *gen2.ListFunctionsResponse) error {
		for _, f := range page.Functions {
			functions[path.Base(f.Name)] = func() (err error) {
				if f.Environment == "GEN_1" {
					_, err = first.Projects.Locations.Functions.Delete(f.Name).Context(ctx).Do()
				} else {
					_, err = second.Projects.Locations.Functions.Delete(f.Name).Context(ctx).Do()
				}
				return err
			}
		}
		return nil
	})
	return functions, err
}
