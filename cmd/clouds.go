package cmd

import (
	"path/filepath"

	"github.com/fnwatch/fnwatch/internal/cloud"
	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/store"
)

func startLocalCloud(stateDir, addr string) (*emulator.Server, error) {
	if err := store.Prepare(stateDir); err != nil {
		return nil, err
	}
	return emulator.Start(emulator.Options{Dir: filepath.Join(stateDir, "local"), Addr: addr})
}

// clouds leads to the real clouds, or to local if it is not nil.
func clouds(local *emulator.Server) *cloud.Table {
	if local == nil {
		return &cloud.Table{}
	}
	return &cloud.Table{Local: &cloud.Local{Endpoint: local.URL(), Secret: local.Secret()}}
}
