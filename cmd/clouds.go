package cmd

import (
	"path/filepath"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/engine"
	"github.com/fnwatch/fnwatch/store"
)

func startLocalCloud(stateDir, addr string) (*emulator.Server, error) {
	if err := store.Prepare(stateDir); err != nil {
		return nil, err
	}
	return emulator.Start(emulator.Options{Dir: filepath.Join(stateDir, "local"), Addr: addr})
}

// providers returns options that lead to the real clouds, or to local if it is not nil.
func providers(local *emulator.Server) engine.Options {
	var awsLocal *aws.Local
	var gcpLocal *gcp.Local
	if local != nil {
		awsLocal = &aws.Local{Endpoint: local.URL(), Secret: local.Secret()}
		gcpLocal = &gcp.Local{Endpoint: local.URL(), Secret: local.Secret()}
	}
	return engine.Options{
		Local: local != nil,
		AWS: func(c config.AWS) deployer.Provider {
			return aws.New(aws.Options{Region: c.Region, Profile: c.Profile, Account: c.Account, Local: awsLocal})
		},
		GCP: func(c config.GCP) deployer.Provider {
			return gcp.New(gcp.Options{Project: c.Project, Region: c.Region, Local: gcpLocal})
		},
	}
}
