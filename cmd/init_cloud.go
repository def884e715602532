package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/internal/importer"
)

// draftFromCloud reads deployed functions and, if asked, unpacks their code in dir.
// It returns the folders that it wrote.
func (a *app) draftFromCloud(ctx context.Context, opts initOptions, names []string, dir string) (draft importer.Draft, written []string, err error) {
	var local *emulator.Server
	if a.local {
		if local, err = startLocalCloud(engine.StateDir(dir), ""); err != nil {
			return draft, nil, err
		}
		defer local.Close()
	}
	clouds := providers(local)
	provider := clouds.AWS(opts.aws)
	if opts.gcp.Region = opts.aws.Region; opts.fromGCP {
		provider = clouds.GCP(opts.gcp)
	}

	// Every name is looked up before the first file is written.
	fns, seen := make([]deployer.Function, len(names)), make([]deployer.Observed, len(names))
	for i, name := range names {
		if fns[i], err = provider.Open(ctx, deployer.Spec{Name: name, CodeOnly: true}); err == nil {
			seen[i], err = fns[i].Observe(ctx)
		}
		if err != nil {
			return draft, nil, fmt.Errorf("%s: %w", name, err)
		}
		if t := fns[i].Target(); !seen[i].Exists {
			return draft, nil, fmt.Errorf("there is no function %s in %s, %s; check the name, and --region", name, t.Account, t.Region)
		}
	}

	for i, fn := range fns {
		target, src := fn.Target(), ""
		if opts.fromGCP {
			draft.GCPProject, draft.GCPRegion = target.Account, target.Region
		} else {
			draft.AWSAccount, draft.AWSRegion, draft.AWSProfile = target.Account, target.Region, opts.aws.Profile
		}
		if opts.download {
			src = filepath.Base(target.Name)
			if err := unpackDeployed(ctx, fn, seen[i].Code, filepath.Join(dir, src)); err != nil {
				return draft, written, fmt.Errorf("%s: %w", target.Name, err)
			}
			written = append(written, src+"/")
		} else {
			draft.Notes = append(draft.Notes, fmt.Sprintf("%s: set src to the folder that holds its code, or use --download", target.Name))
		}
		for _, layer := range seen[i].Layers {
			draft.Notes = append(draft.Notes, fmt.Sprintf("%s: fnwatch will not update its layer %s", target.Name, layer))
		}
		draft.Functions = append(draft.Functions, importer.FromDeployed(target, seen[i], src))
	}
	return draft, written, nil
}

func unpackDeployed(ctx context.Context, fn deployer.Function, code deployer.Code, dir string) error {
	zip, err := os.CreateTemp("", "fnwatch-*.zip")
	if err != nil {
		return err
	}
	defer os.Remove(zip.Name())
	if err := errors.Join(fn.Download(ctx, code, zip), zip.Close()); err != nil {
		return fmt.Errorf("cannot download the code: %w", err)
	}
	return importer.Unpack(zip.Name(), dir)
}
