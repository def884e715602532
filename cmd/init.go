package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fnwatch/fnwatch/examples"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/importer"
)

type initOptions struct {
	example          bool
	fromAWS, fromGCP bool
	from             string
	download         bool
	place            importer.Place
}

func (a *app) init() *cobra.Command {
	var opts initOptions
	command := &cobra.Command{
		Use:   "init [--example | --from FILE | --from-aws NAME... | --from-gcp NAME...]",
		Short: "Write a config: from this folder, a deployed function, or another tool's file",
		Long: `Init writes a short fnwatch.yaml. With no flag it reads the SAM, Serverless, CDK, Firebase
or Terraform file in this folder, or else looks for handlers in the source. It lists what
it could not resolve, copies no value that may be a secret, and overwrites no file.`,
		Example: `  fnwatch init
  fnwatch init --example
  fnwatch init --from-aws orders-api billing --download
  fnwatch init --from-gcp thumbs --project shop-dev --region europe-west1
  fnwatch init --from template.yaml   # or serverless.yml, cdk.out, firebase.json, terraform.tfstate`,
		RunE: a.action(func(ctx context.Context, names []string) error { return a.runInit(ctx, opts, names) }),
	}
	flags := command.Flags()
	flags.BoolVar(&opts.example, "example", false, "write a small project to try with --local")
	flags.StringVar(&opts.from, "from", "", "read a `file`: a SAM template, serverless.yml, cdk.out, firebase.json, or Terraform state or JSON plan")
	flags.BoolVar(&opts.fromAWS, "from-aws", false, "read the Lambda functions named by the arguments")
	flags.BoolVar(&opts.fromGCP, "from-gcp", false, "read the Google functions named by the arguments")
	flags.BoolVar(&opts.download, "download", false, "also unpack each deployed function's code into a folder of its name")
	flags.StringVar(&opts.place.Region, "region", "", "the functions' `region`")
	flags.StringVar(&opts.place.Profile, "profile", "", "the AWS `profile`")
	flags.StringVar(&opts.place.Project, "project", "", "the Google `project`")
	return command
}

// check refuses flags that do not go together, so that none is ignored.
func (opts initOptions) check(names []string) error {
	deployed := opts.fromAWS || opts.fromGCP
	switch sources := []bool{opts.example, opts.from != "", opts.fromAWS, opts.fromGCP}; {
	case len(slices.DeleteFunc(sources, func(chosen bool) bool { return !chosen })) > 1:
		return usagef("init reads one source; give only one of --example, --from, --from-aws and --from-gcp")
	case deployed && len(names) == 0:
		return usagef("give the names of the functions, as in `fnwatch init --from-aws orders-api`")
	case !deployed && (len(names) > 0 || opts.download):
		return usagef("names and --download go with --from-aws or --from-gcp; a file goes with --from")
	case (opts.example || opts.from != "") && opts.place != importer.Place{}:
		return usagef("--region, --profile and --project do not go with --example or --from; set them in the config afterwards")
	case opts.fromAWS && opts.place.Project != "":
		return usagef("--project is for Google; leave it out, or use --from-gcp")
	case opts.fromGCP && opts.place.Profile != "":
		return usagef("--profile is for AWS; leave it out, or use --from-aws")
	}
	return nil
}

func (a *app) runInit(ctx context.Context, opts initOptions, names []string) error {
	if err := opts.check(names); err != nil {
		return err
	}
	path, err := filepath.Abs(cmp.Or(a.configPath, "fnwatch.yaml"))
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return usagef("%s is not a folder; create it, or name another place with --config", dir)
	}
	// Checked before anything is downloaded; writing checks again.
	if existing, err := config.Find(dir); a.configPath == "" && err == nil && filepath.Dir(existing) == dir {
		return usagef("%s already exists, and init overwrites nothing; edit it, or name another file with --config", existing)
	} else if _, err := os.Lstat(path); err == nil {
		return usagef("%s already exists, and init overwrites nothing; edit it, or name another file with --config", path)
	}

	var draft importer.Draft
	var written []string
	switch {
	case opts.example:
		return a.writeExample(path)
	case opts.fromAWS || opts.fromGCP:
		draft, written, err = a.draftFromCloud(ctx, opts, names, dir)
	case opts.from != "":
		draft, err = importer.FromFile(opts.from, dir)
		err = usage(err)
	default:
		draft, err = importer.FromFolder(dir, opts.place)
		err = usage(err)
	}
	if err == nil {
		err = draft.Write(path)
	}
	if err == nil {
		a.out().Initialised(a.besideConfig(append(written, filepath.Base(path))...), draft.Notes)
	}
	return err
}

func (a *app) writeExample(path string) error {
	written, err := importer.Example(examples.Starter(), filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return usage(err)
	}
	try := "fnwatch dev --local"
	if a.configPath != "" {
		try += " -c " + a.configPath
	}
	next := fmt.Sprintf("try it with `%s`, and edit %s", try, a.besideConfig("hello/index.mjs")[0])
	a.out().Initialised(a.besideConfig(written...), []string{
		next, fmt.Sprintf("the Google function needs its framework; run `npm install` in %s", a.besideConfig("welcome")[0]),
	})
	return nil
}

// besideConfig spells names in the config's folder as the user spelled that folder.
func (a *app) besideConfig(names ...string) []string {
	dir, _ := filepath.Split(a.configPath)
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = dir + name
	}
	return paths
}
