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
	"google.golang.org/api/storage/v1"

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

// inventory maps the name of each function in the region, and of each zip that is stored
// under a function's name, to the call that deletes it.
type inventory map[string]func() error

func list(ctx context.Context, target cloudtest.Target) (inventory, error) {
	if target.Project != "" {
		return listGoogle(ctx, target)
	}
	return listLambda(ctx, target)
}

// clean deletes what has the target's prefix, and waits until it has gone.
// A function that is still being deployed refuses at first.
func clean(target cloudtest.Target) error {
	if err := checkPrefix(target.Prefix); err != nil {
		return err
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
	fmt.Printf("No function named %s* is left.\n", target.Prefix)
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
	options := googleOptions("/")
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
	if err != nil {
		return nil, err
	}
	return functions, functions.addSources(ctx, target)
}

// addSources adds the run's zips in gcloud's bucket, where Cloud Run functions keep theirs.
func (found inventory) addSources(ctx context.Context, target cloudtest.Target) error {
	const folder = "fnwatch/"
	client, err := storage.NewService(ctx, googleOptions("/storage/v1/")...)
	if err != nil {
		return err
	}
	return client.Buckets.List(target.Project).Prefix("run-sources-").Pages(ctx, func(buckets *storage.Buckets) (err error) {
		for _, bucket := range buckets.Items {
			if !strings.HasSuffix(bucket.Name, "-"+target.Region) {
				continue
			}
			err = errors.Join(err, client.Objects.List(bucket.Name).Prefix(folder+target.Prefix).Pages(ctx, func(page *storage.Objects) error {
				for _, o := range page.Items {
					found[strings.TrimPrefix(o.Name, folder)] = func() error { return client.Objects.Delete(o.Bucket, o.Name).Context(ctx).Do() }
				}
				return nil
			}))
		}
		return err
	})
}

// googleOptions point a client at the custom endpoint, if there is one. root is its API's path there.
func googleOptions(root string) []option.ClientOption {
	endpoint := os.Getenv("FNWATCH_GCP_ENDPOINT")
	if endpoint == "" {
		return nil
	}
	token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: os.Getenv("FNWATCH_GCP_TOKEN")})
	return []option.ClientOption{option.WithEndpoint(endpoint + root), option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: token}})}
}
