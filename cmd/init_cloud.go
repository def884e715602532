package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/importer"
	"github.com/fnwatch/fnwatch/internal/local"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/ui"
)

// draftFromCloud reads deployed functions and, if asked, unpacks their code in dir.
// It returns the folders that it wrote.
func (a *app) draftFromCloud(ctx context.Context, opts initOptions, names []string, dir string) (draft importer.Draft, written []string, err error) {
	var here *local.Cloud
	if a.local {
		if here, err = a.startLocalCloud(dir, "", report.NewStream(ui.Session{Local: true}, a.out().Progress)); err != nil {
			return draft, nil, err
		}
		defer here.Close()
	}
	from := builder.AWS
	if opts.fromGCP {
		from = builder.GCP
	}
	provider := clouds(here).Provider(&config.Config{
		AWS: config.AWS{Region: opts.place.Region, Profile: opts.place.Profile},
		GCP: config.GCP{Region: opts.place.Region, Project: opts.place.Project},
	}, from)

	// Every name is looked up before the first file is written.
	fns, seen := make([]deployer.Function, len(names)), make([]deployer.Observed, len(names))
	for i, name := range names {
		if fns[i], err = provider.Open(ctx, deployer.Spec{Name: name, CodeOnly: true}); err == nil {
			seen[i], err = fns[i].Observe(ctx)
		}
		if err != nil {
			return draft, nil, fmt.Errorf("%s: %w", name, askForFlag(err))
		}
		if t := fns[i].Target(); !seen[i].Exists {
			return draft, nil, fmt.Errorf("there is no function %s in %s, %s; check the name, and --region", name, t.Account, t.Region)
		}
	}

	for i, fn := range fns {
		target := fn.Target()
		if opts.fromGCP {
			draft.GCPProject, draft.GCPRegion = target.Account, target.Region
		} else {
			draft.AWSAccount, draft.AWSRegion, draft.AWSProfile = target.Account, target.Region, opts.place.Profile
		}
		var code *importer.Download
		if opts.download {
			folder := filepath.Base(target.Name)
			if code, err = unpackDeployed(ctx, fn, seen[i].Code, filepath.Join(dir, folder)); err != nil {
				return draft, written, fmt.Errorf("%s: %w", target.Name, err)
			}
			written = append(written, folder+"/")
		}
		draft.AddDeployed(target, seen[i], code)
	}
	return draft, written, nil
}

// askForFlag rewords a provider's request to edit the config, which does not exist yet.
func askForFlag(err error) error {
	switch {
	case errors.Is(err, deployer.ErrNoRegion):
		return usagef("%v; name it with --region", deployer.ErrNoRegion)
	case errors.Is(err, deployer.ErrNoProject):
		return usagef("%v; name it with --project", deployer.ErrNoProject)
	}
	return err
}

func unpackDeployed(ctx context.Context, fn deployer.Function, code deployer.Code, dir string) (*importer.Download, error) {
	zip, err := os.CreateTemp("", "fnwatch-*.zip")
	if err != nil {
		return nil, err
	}
	defer os.Remove(zip.Name())
	if err := errors.Join(fn.Download(ctx, code, zip), zip.Close()); err != nil {
		return nil, fmt.Errorf("cannot download the code: %w", err)
	}
	secrets, err := importer.Unpack(zip.Name(), dir)
	return &importer.Download{Dir: dir, Secrets: secrets}, err
}
