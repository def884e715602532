package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"

	"github.com/fnwatch/fnwatch/builder"
	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
	"github.com/fnwatch/fnwatch/internal/lazy"
	"github.com/fnwatch/fnwatch/internal/serve/route"
)

// Local says how functions are served on this machine.
type Local struct {
	// Listen is a host and a port, or empty for the default.
	Listen string
	// CORS lists the origins that may call, as browsers send them. "*" is any.
	CORS []string
}

// LocalFunction says how one function runs on this machine. None of it reaches a cloud.
type LocalFunction struct {
	Routes      []route.Route
	PayloadV1   bool
	Credentials bool
	EnvFiles    []string // absolute
	Env         map[string]string
	// EnvProblem is what is wrong with local.env, such as a variable that is not set.
	// It stops only a local run, so that a push needs none of those variables.
	EnvProblem error
}

type localSection struct {
	Listen address  `key:"listen" jsonschema_description:"Where dev --local serves HTTP. By default 127.0.0.1:3000, or the next free port."`
	CORS   []origin `key:"cors" jsonschema_description:"The origins of the web pages that may call, such as http://localhost:5173."`
}

type localKeys struct {
	Routes      []routeKey   `key:"routes" jsonschema_description:"API Gateway routes, such as GET /orders/{id}. By default the function is at /KEY/."`
	Payload     payload      `key:"payload" jsonschema_description:"AWS: the API Gateway payload format. By default v2."`
	Env         deployer.Env `key:"env" jsonschema_description:"Variables for local runs only, over env and env_file."`
	EnvFile     []filePath   `key:"env_file" jsonschema_description:"Dotenv files for local runs only, relative to this file. They are never shipped."`
	Credentials bool         `key:"credentials" jsonschema_description:"Pass your cloud credentials to local runs."`
}

// Environment returns the variables of the env files, in order, and then of local.env.
// It reads the files anew each time.
func (l LocalFunction) Environment() (map[string]string, error) {
	env := map[string]string{}
	for _, file := range l.EnvFiles {
		text, err := yamlfile.ReadText(file, maxFileSize)
		if err != nil {
			return nil, fmt.Errorf("cannot read local.env_file: %w", err)
		}
		variables, err := godotenv.UnmarshalBytes(text)
		if _, nameless := variables[""]; err != nil || nameless {
			// The library's error quotes the rest of the file, secrets and all.
			return nil, fmt.Errorf("%s is not a dotenv file; write one NAME=value a line, and close every quote", file)
		}
		maps.Copy(env, variables)
	}
	maps.Copy(env, l.Env)
	return env, l.EnvProblem
}

// local reads the function's local keys, with the problems of local.env kept apart.
func (l *loader) local(e *entry) LocalFunction {
	section := e.node.Get("local")
	if !section.Is(yamlfile.Map) {
		return LocalFunction{}
	}
	keys := decodeAs[localKeys](l.decoder, section.Without(func(key string) bool { return key == "env" }), "local")
	local := LocalFunction{PayloadV1: keys.Payload == "v1", Credentials: keys.Credentials}
	for _, r := range keys.Routes {
		local.Routes = append(local.Routes, route.Route(r))
	}
	for _, file := range keys.EnvFile {
		local.EnvFiles = append(local.EnvFiles, file.from(l.config.Dir))
	}
	apart := decoder{&problems{file: l.file, blamed: map[*yamlfile.Node]bool{}}, l.decoder.lookup}
	if env := decodeAs[deployer.Env](apart, section.Get("env"), "local.env"); len(env) > 0 {
		local.Env = map[string]string{}
		for name, value := range env {
			if value != nil {
				local.Env[name] = *value
			}
		}
	}
	local.EnvProblem = apart.err()
	return local
}

// checkRoutes refuses a route that another function, or this one, already has.
func (l *loader) checkRoutes(f Function, at *yamlfile.Node, owners map[string]string) {
	for _, r := range f.Local.Routes {
		if owner, taken := owners[r.Shape()]; taken {
			l.add(at, "%s: one of its local.routes takes the same requests as a route of %s; change or remove one", f.Key, owner)
		}
		owners[r.Shape()] = f.Key
	}
}

var globCharacters = lazy.Regexp(`[\\*?[\]{} ]`)

// holdBackEnvFiles keeps every function's env files out of every package, whatever their names.
func holdBackEnvFiles(c *Config) {
	files := map[string]bool{}
	for _, fn := range c.Functions {
		for _, file := range fn.Local.EnvFiles {
			files[file] = true
		}
	}
	var specs []*builder.Spec
	for i := range c.Functions {
		specs = append(specs, &c.Functions[i].Build)
		for _, use := range c.Functions[i].Layers {
			if use.Shared != nil {
				specs = append(specs, &use.Shared.Build)
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		for _, spec := range specs {
			for _, source := range append([]builder.Include{{From: spec.Src}}, spec.Include...) {
				if below, ok := strings.CutPrefix(file, source.From+string(filepath.Separator)); ok {
					place := path.Join("/", source.To, filepath.ToSlash(below))
					spec.Exclude = append(spec.Exclude, globCharacters().ReplaceAllString(place, `\$0`))
				}
			}
		}
	}
}

type payload string

type routeKey route.Route

func (r *routeKey) parse(text string) error {
	if text == "" {
		return nil
	}
	parsed, err := route.Parse(text)
	*r = routeKey(parsed)
	return err
}

// address is a host and a port to listen on.
type address string

func (a *address) parse(text string) error {
	parsed, err := ParseAddress(text)
	*a = address(parsed)
	return err
}

// ParseAddress reads an address to listen on. A port alone is on loopback, so that nothing
// is opened to other machines without being named. The error completes a sentence.
func ParseAddress(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/"))
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("must be a port, or a host and a port, such as 3000 or 127.0.0.1:3000")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// origin is a web page's origin as a browser sends it, or "*".
type origin string

func (o *origin) parse(text string) error {
	if text == "" || text == "*" {
		*o = origin(text)
		return nil
	}
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Host == "" || u.Path != "" || strings.Contains(u.Host, "*") {
		return errors.New(`must be a page's origin, with its scheme and no path, such as http://localhost:5173, or "*" for any`)
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	*o = origin(u.Scheme + "://" + strings.TrimSuffix(u.Host, usualPort))
	return nil
}
