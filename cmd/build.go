package cmd

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

func (a *app) build() *cobra.Command {
	var opts reconcile.BuildOptions
	var terraform bool
	command := &cobra.Command{
		Use:   "build [FN...]",
		Short: "Package only, with no credentials and no cloud call",
		Example: `  fnwatch build --out dist
  fnwatch build api --list
  fnwatch build api --terraform   # for Terraform's external data source`,
		ValidArgsFunction: a.completeFunctions,
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			if opts.Out != "" {
				if opts.Out, err = filepath.Abs(opts.Out); err != nil {
					return err
				}
			}
			a.local = false // there is no cloud to stand in for
			return a.withProject(args, a.out().Progress, func(p project) error {
				if terraform {
					return a.buildForTerraform(ctx, p, opts)
				}
				layers := slices.CompactFunc(config.LayersOf(p.fns), func(a, b config.Function) bool { return a.Key == b.Key })
				results := report.Results(p.Build(ctx, append(layers, p.fns...), opts))
				a.out().Builds(results)
				return failure(results)
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&opts.Out, "out", "", "copy each zip to `DIR`/FN.zip")
	flags.BoolVar(&opts.List, "list", false, "list the files shipped, and those left out with the rule")
	flags.BoolVar(&opts.Verify, "verify", false, "build twice from cold, and name any file that differs")
	flags.BoolVar(&terraform, "terraform", false, "print one function's zip as Terraform's external data source reads it")
	must(command.MarkFlagDirname("out"))
	return command
}

func (a *app) buildForTerraform(ctx context.Context, p project, opts reconcile.BuildOptions) error {
	if len(p.fns) != 1 {
		return usagef("--terraform describes one function, and %d are selected; give its key", len(p.fns))
	}
	fn := p.fns[0]
	if fn.Build.DependencyLayer {
		return usagef("%s: --terraform describes one zip, and dependency_layer makes two; turn it off", fn.Key)
	}
	// Terraform compares the zip's path too, and its place in the cache differs between checkouts.
	opts.Out = cmp.Or(opts.Out, filepath.Join(reconcile.StateDir(p.Config.Dir), "terraform", url.PathEscape(p.Config.Stage)))
	result := report.Result(p.Build(ctx, p.fns, opts)[0])
	if result.Outcome == ui.Failed {
		return errors.New(fn.Key + ": " + result.Error)
	}
	for _, warning := range result.Warnings {
		a.out().Progress(ui.Event{Notice: &ui.Notice{Function: fn.Key, Level: ui.Warning, Message: warning}})
	}

	zip, err := os.Open(result.Zip)
	if err != nil {
		return err
	}
	defer zip.Close()
	sum := md5.New() // what S3's etag and Google's md5hash are compared with
	if _, err := io.Copy(sum, zip); err != nil {
		return err
	}
	object := aws.Object(cmp.Or(fn.Deploy.Name, fn.Key), result.Digest)
	if fn.Cloud == builder.GCP {
		object = gcp.Object(fn.Deploy, result.Digest)
	}
	a.out().Terraform(result.Zip, result.ZipSHA256, hex.EncodeToString(sum.Sum(nil)), result.Digest, object)
	return nil
}
