package cmd

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/internal/cloud"
	"github.com/fnwatch/fnwatch/internal/config"
	"github.com/fnwatch/fnwatch/internal/local"
	"github.com/fnwatch/fnwatch/internal/reconcile"
	"github.com/fnwatch/fnwatch/internal/report"
	"github.com/fnwatch/fnwatch/internal/serve"
	"github.com/fnwatch/fnwatch/ui"
)

// firstInspectPort is the one that Node's debuggers try by default.
const firstInspectPort = 9229

// startLocalCloud serves the local cloud of the project in dir, with its API at addr or on a free port.
func (a *app) startLocalCloud(dir, addr string, out *report.Stream) (*local.Cloud, error) {
	return local.Start(local.Options{
		StateDir: reconcile.StateDir(dir), Addr: addr, Lasting: a.serves, Inspect: a.inspected, Latency: a.latency,
		Warn: func(function, message string) { out.Notify(function, ui.Warning, "%s", message) },
	})
}

// clouds leads to the real clouds, or to the local one if it is not nil.
func clouds(here *local.Cloud) *cloud.Table {
	if here == nil {
		return &cloud.Table{}
	}
	return &cloud.Table{Local: &cloud.Local{Endpoint: here.URL(), Secret: here.Secret()}}
}

// listen opens the local address: the flag's, else the config's, else the default.
func listen(flag string, cfg *config.Config, here *local.Cloud, out *report.Stream) (*serve.Server, error) {
	addr, err := config.ParseAddress(flag)
	if err != nil {
		return nil, usagef("--listen %w", err)
	}
	addr = cmp.Or(addr, cfg.Local.Listen)
	server, err := serve.Listen(addr, here.Server, out)
	if err != nil {
		return nil, err
	}
	if server.Exposed() {
		out.Notify("", ui.Warning, "anyone who can reach %s can call your functions, which run as you; use 127.0.0.1 unless you mean that", addr)
	}
	return server, nil
}

// parseInspect reads each --inspect FN[:PORT] into a port by function.
func parseInspect(flags []string) (map[string]int, error) {
	ports := map[string]int{}
	for i, flag := range flags {
		key, text, _ := strings.Cut(flag, ":")
		port, err := strconv.ParseUint(cmp.Or(text, strconv.Itoa(firstInspectPort+i)), 10, 16)
		if err != nil || port == 0 {
			return nil, usagef("--inspect takes a function and perhaps a port, such as api or api:9230, and got %q", flag)
		}
		ports[key] = int(port)
	}
	return ports, nil
}

// buildForDebuggers gives each inspected function what a debugger needs: a source map, or symbols.
func (a *app) buildForDebuggers(cfg *config.Config) {
	for i, fn := range cfg.Functions {
		if a.inspected[fn.Key] == 0 {
			continue
		}
		switch recipe := fn.Build.Recipe.(type) {
		case builder.Node:
			recipe.Sourcemap = true
			cfg.Functions[i].Build.Recipe = recipe
		case builder.Go:
			recipe.Debug = true
			cfg.Functions[i].Build.Recipe = recipe
		}
	}
}
