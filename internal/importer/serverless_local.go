package importer

import (
	"cmp"
	"strings"

	"github.com/fnwatch/fnwatch/internal/config/yamlfile"
)

// What Serverless gives a function that states none. The runtime is version 4's.
const (
	serverlessTimeout = 6
	serverlessRuntime = "nodejs20.x"
)

// settings gives f the timeout and memory of the function n, and any default runtime.
func (s *service) settings(f *Function, n *yamlfile.Node) {
	setting := func(name string) *yamlfile.Node { return cmp.Or(n.Get(name), s.root.Get("provider", name)) }
	f.Timeout, f.Memory = serverlessTimeout, number(s.text(f.Key, "memorySize", setting("memorySize")))
	if setting("runtime") == nil {
		f.Runtime = serverlessRuntime
		s.notef("%s: it states no runtime, so it gets %s; change that if it is deployed with another", f.Key, f.Runtime)
	}
	if setting("timeout") != nil {
		f.Timeout = number(s.text(f.Key, "timeout", setting("timeout")))
	}
}

// environment gives local runs of f the variables of the function n.
func (s *service) environment(f *Function, n *yamlfile.Node) {
	if isTrue(s.root.Get("useDotenv")) || s.uses("serverless-dotenv-plugin") {
		f.Local.EnvFile = cmp.Or(locate(".env."+s.local.constant("${sls:stage}"), s.home), locate(".env", s.home))
	}
	var variables *yamlfile.Node
	for _, section := range []*yamlfile.Node{s.local.root.Get("provider", "environment"), n.Get("environment")} {
		if section.Is(yamlfile.Map) {
			variables = overlayVariables(variables, section)
		} else if !section.Is(yamlfile.Null) {
			s.noteComputedEnv(f)
		}
	}
	s.setEnv(f, variables, func(n *yamlfile.Node) (Template, bool) {
		if !n.Is(yamlfile.Scalar) || n.Tag != "" || strings.Contains(n.Text, "{{resolve:") {
			return "", false
		}
		value := s.local.resolve(n.Text)
		return value, value != "" || n.Text == ""
	})
}

// routes returns those among the events of the function n.
func (s *service) routes(key string, n *yamlfile.Node) []endpoint {
	var routes []endpoint
	for _, event := range n.Get("events").Elements() {
		http, payloadV1 := event.Get("http"), true
		if http == nil {
			version := cmp.Or(n.Get("httpApi", "payload"), s.local.root.Get("provider", "httpApi", "payload"))
			http, payloadV1 = event.Get("httpApi"), isPayloadV1(version.String())
		}
		integration := strings.ToLower(cmp.Or(http.Get("integration").String(), "proxy"))
		switch path := http.Get("path").String(); {
		case http == nil:
		case http.Is(yamlfile.Scalar):
			routes = append(routes, parseEndpoint(s.local.constant(http.Text), payloadV1))
		case !strings.HasSuffix(integration, "proxy"):
			s.notef("%s: its route %s uses mapping templates, which local runs do not apply, so it is left out", key, path)
		default:
			path = cmp.Or(s.local.constant(cmp.Or(path, "/")), unknownPath)
			routes = append(routes, endpoint{s.local.constant(http.Get("method").String()), path, payloadV1})
		}
	}
	return routes
}
