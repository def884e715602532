package serve

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
)

// admit refuses what a web page could send without the user's say.
func (s *Server) admit(r *http.Request, origins []string) error {
	if host := strings.ToLower((&url.URL{Host: r.Host}).Hostname()); !s.isOwnName(host) {
		return fmt.Errorf("fnwatch does not answer to the name %q; call %s", host, s.URL())
	}
	origin := r.Header.Get("Origin")
	// A page that loads an image or a script sends no Origin. A link or a redirect may be followed.
	embedded := r.Header.Get("Sec-Fetch-Site") == "cross-site" && r.Header.Get("Sec-Fetch-Dest") != "document"
	if origin == "" && embedded {
		origin = "null"
		if page, err := url.Parse(r.Referer()); err == nil && page.Host != "" {
			origin = page.Scheme + "://" + page.Host
		}
	}
	if origin != "" && origin != "http://"+r.Host && !lists(origins, origin) {
		return fmt.Errorf("fnwatch does not answer pages from %q; add that origin to local.cors in fnwatch.yaml", origin)
	}
	return nil
}

// isOwnName keeps out a site that has pointed its own name at this machine.
func (s *Server) isOwnName(host string) bool {
	ip := net.ParseIP(host)
	if ip.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost") || strings.EqualFold(host, s.host) {
		return true
	}
	if !s.Exposed() {
		return false
	}
	machine, _ := os.Hostname()
	machine = strings.ToLower(machine)
	return ip != nil || slices.Contains([]string{machine, machine + ".local", "host.docker.internal"}, host)
}

func lists(origins []string, origin string) bool {
	return slices.Contains(origins, origin) || slices.Contains(origins, "*")
}

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

// corsHeaders returns what lets a listed origin's page make r and read its response, or nil.
func corsHeaders(r *http.Request, origins []string) http.Header {
	origin := r.Header.Get("Origin")
	if origin == "" || !lists(origins, origin) {
		return nil
	}
	header := http.Header{"Access-Control-Allow-Origin": {origin}}
	if slices.Contains(origins, origin) {
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	if isPreflight(r) {
		header["Access-Control-Allow-Methods"] = r.Header["Access-Control-Request-Method"]
		header["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
	}
	return header
}
