// Package cloud leads from a cloud's name to its provider, real or local.
package cloud

import (
	"sync"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/aws"
	"github.com/fnwatch/fnwatch/deployer/gcp"
	"github.com/fnwatch/fnwatch/internal/config"
)

// Local is where the local cloud listens, and the secret that it asks for.
type Local struct{ Endpoint, Secret string }

// Table makes one provider for each distinct section of a config, when a function
// first needs it. It is safe for concurrent use.
type Table struct {
	// Local is nil for the real clouds.
	Local *Local

	aws cache[aws.Options]
	gcp cache[gcp.Options]
}

// Provider returns the provider of the named cloud, as cfg reaches it.
func (t *Table) Provider(cfg *config.Config, name builder.Cloud) deployer.Provider {
	if name == builder.GCP {
		opts := gcp.Options{Project: cfg.GCP.Project, Region: cfg.GCP.Region, Local: (*gcp.Local)(t.Local)}
		return t.gcp.get(opts, func() deployer.Provider { return gcp.New(opts) })
	}
	opts := aws.Options{Region: cfg.AWS.Region, Profile: cfg.AWS.Profile, Account: cfg.AWS.Account, Local: (*aws.Local)(t.Local)}
	return t.aws.get(opts, func() deployer.Provider { return aws.New(opts) })
}

// IsLocal reports whether the providers lead to the local cloud.
func (t *Table) IsLocal() bool { return t.Local != nil }

type cache[K comparable] struct{ providers sync.Map }

func (c *cache[K]) get(options K, connect func() deployer.Provider) deployer.Provider {
	once, _ := c.providers.LoadOrStore(options, sync.OnceValue(connect))
	return once.(func() deployer.Provider)()
}
