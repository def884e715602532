package google

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fnwatch/fnwatch/internal/lazy"
)

// ownPrefix starts the addresses that Google would put on other hosts. No S3
// bucket can have this name, so they cannot be taken for requests to AWS.
const (
	ownPrefix    = "/_google/"
	signedPrefix = ownPrefix + "signed/"
)

// Matches reports whether r is meant for Google.
func Matches(r *http.Request) bool {
	return slices.ContainsFunc(
		[]string{"/v1/", "/v2/", "/v3/", "/apis/" + knativeVersion + "/", "/storage/v1/", "/upload/storage/v1/", "/download/storage/v1/", ownPrefix},
		func(prefix string) bool { return strings.HasPrefix(r.URL.Path, prefix) })
}

// Operation names the IAM permission that r needs, and tells whether it is a
// write. The name is empty for a request that is not served.
func Operation(r *http.Request) (name string, write bool) {
	rt, _ := findRoute(r)
	if rt == nil {
		return "", false
	}
	return rt.permission, rt.write
}

type route struct {
	pattern    func() *regexp.Regexp // Of the method, a space and the escaped path.
	literals   []string              // The text that the pattern spells out.
	permission string
	write      bool
	serve      handler
}

func findRoute(r *http.Request) (*route, map[string]string) {
	line, all := r.Method+" "+r.URL.EscapedPath(), routes()
	for i := range all {
		rt := &all[i]
		if !rt.mayMatch(line) {
			continue
		}
		if match := rt.pattern().FindStringSubmatch(line); match != nil {
			values := map[string]string{}
			for i, name := range rt.pattern().SubexpNames() {
				values[name], _ = url.PathUnescape(match[i]) // EscapedPath is always valid.
			}
			return rt, values
		}
	}
	return nil, nil
}

func newRoute(pattern, permission string, write bool, serve handler) route {
	return route{lazy.Regexp("^" + pattern + "$"), literalsOf(pattern), permission, write, serve}
}

// literalsOf returns the runs of text outside a pattern's groups and classes, which alone may be repeated.
func literalsOf(pattern string) (literals []string) {
	depth, start := 0, 0
	for i, c := range pattern {
		if !strings.ContainsRune(`()[]\?+`, c) {
			continue
		}
		if depth == 0 && i > start {
			literals = append(literals, pattern[start:i])
		}
		depth, start = depth+strings.Count("([", string(c))-strings.Count(")]", string(c)), i+1
	}
	return append(literals, pattern[start:])
}

// mayMatch rules most routes out for far less than their patterns would cost.
func (rt *route) mayMatch(line string) bool {
	return !slices.ContainsFunc(rt.literals, func(text string) bool { return !strings.Contains(line, text) })
}

// Patterns are regular expressions because http.ServeMux cannot match "{id}:verb".
var routes = sync.OnceValue(func() []route {
	const (
		project   = `/projects/(?P<project>[^/]+)`
		location  = project + `/locations/(?P<region>[^/]+)`
		function  = location + `/functions/(?P<id>[^/:]+)`
		service   = location + `/(?P<kind>services)/(?P<id>[^/:]+)`
		revision  = service + `/revisions/(?P<revision>[^/]+)`
		knative   = `/apis/` + knativeVersion + `/namespaces/(?P<project>[^/]+)/services`
		operation = `/operations/(?P<operation>[^/:]+)`
		bucket    = `/storage/v1/b/(?P<bucket>[^/]+)`
		object    = bucket + `/o/(?P<object>.+)`
		signed    = signedPrefix + `(?P<bucket>[^/]+)/(?P<object>.+)`
		source    = ownPrefix + `source/(?P<archive>\w+)\.zip`
		place     = `/(?P<project>[^/]+)/(?P<region>[^/]+)/`
		rest      = `(?P<path>/.*)?`
	)
	read := func(pattern, permission string, serve handler) route {
		return newRoute(pattern, permission, false, serve)
	}
	write := func(pattern, permission string, serve handler) route {
		return newRoute(pattern, permission, true, serve)
	}
	return []route{
		read("GET /v1"+function, "cloudfunctions.functions.get", rpc((*call).getGen1)),
		read("GET /v2"+function, "cloudfunctions.functions.get", rpc((*call).getV2)),
		read("GET /v1"+location+"/functions", "cloudfunctions.functions.list", rpc((*call).listGen1)),
		read("GET /v2"+location+"/functions", "cloudfunctions.functions.list", rpc((*call).listV2)),
		write("POST /v1"+location+"/functions", "cloudfunctions.functions.create", rpc((*call).createGen1)),
		write("POST /v2"+location+"/functions", "cloudfunctions.functions.create", rpc((*call).createGen2)),
		write("PATCH /v1"+function, "cloudfunctions.functions.update", rpc((*call).patchGen1)),
		write("PATCH /v2"+function, "cloudfunctions.functions.update", rpc((*call).patchGen2)),
		write("DELETE /v1"+function, "cloudfunctions.functions.delete", rpc((*call).deleteGen1)),
		write("DELETE /v2"+function, "cloudfunctions.functions.delete", rpc((*call).deleteGen2)),
		read("GET /v[12]"+function+":getIamPolicy", "cloudfunctions.functions.getIamPolicy", rpc((*call).getPolicy)),
		write("POST /v[12]"+function+":setIamPolicy", "cloudfunctions.functions.setIamPolicy", rpc((*call).setPolicy)),

		write("POST /v1"+location+"/functions:generateUploadUrl", "cloudfunctions.functions.sourceCodeSet", rpc((*call).uploadURLV1)),
		write("POST /v2"+location+"/functions:generateUploadUrl", "cloudfunctions.functions.sourceCodeSet", rpc((*call).uploadURLV2)),
		read("POST /v[12]"+function+":generateDownloadUrl", "cloudfunctions.functions.sourceCodeGet", rpc((*call).downloadURL)),
		write("PUT "+signed, "storage.objects.create", (*Server).putSigned),
		read("GET "+source, "storage.objects.get", (*Server).getSigned),

		read("GET /v1"+operation, "cloudfunctions.operations.get", rpc((*call).getOperation)),
		read("GET /v2"+location+"/operations/operation-(?P<operation>[^/:]+)", "cloudfunctions.operations.get", rpc((*call).getOperation)),
		read("GET /v2"+location+operation, "run.operations.get", rpc((*call).getOperation)),
		read("GET /v1/operations", "cloudfunctions.operations.list", rpc((*call).listOperationsV1)),
		read("GET /v2"+location+"/operations", "cloudfunctions.operations.list", rpc((*call).listOperationsV2)),

		read("GET /v2"+service, "run.services.get", rpc((*call).getService)),
		read("GET /v2"+location+"/services", "run.services.list", rpc((*call).listServices)),
		write("DELETE /v2"+service, "run.services.delete", rpc((*call).deleteService)),
		write("POST /v2"+location+"/services", "run.services.create", rpc((*call).createService)),
		write("PATCH /v2"+service, "run.services.update", rpc((*call).patchService)),
		read("GET /v[12]"+service+":getIamPolicy", "run.services.getIamPolicy", rpc((*call).getPolicy)),
		write("POST /v[12]"+service+":setIamPolicy", "run.services.setIamPolicy", rpc((*call).setPolicy)),
		read("GET /v2"+service+"/revisions", "run.revisions.list", rpc((*call).listRevisions)),
		read("GET /v2"+revision, "run.revisions.get", rpc((*call).getRevision)),
		write("DELETE /v2"+revision, "run.revisions.delete", rpc((*call).deleteRevision)),

		read("GET "+knative+"/(?P<id>[^/:]+)", "run.services.get", rpc((*call).getKnative)),
		write("POST "+knative, "run.services.create", rpc((*call).writeKnative)),
		write("PUT "+knative+"/(?P<id>[^/:]+)", "run.services.update", rpc((*call).writeKnative)),

		write("POST /v2"+location+"/builds:submit", "cloudbuild.builds.create", rpc((*call).submitBuild)),
		read("GET /v1"+location+"/builds", "cloudbuild.builds.list", rpc((*call).listBuilds)),
		read("GET /v1"+location+"/builds/(?P<id>[^/:]+)", "cloudbuild.builds.get", rpc((*call).getBuild)),
		read("GET /v1"+location+"/operations/repository-(?P<id>[^/:]+)", "artifactregistry.repositories.get", rpc((*call).getRepositoryOperation)),
		read("GET /v1"+location+"/operations/trigger-(?P<id>[^/:]+)", "eventarc.operations.get", rpc((*call).getTriggerOperation)),
		read("GET /v1"+location+"/operations/(?P<id>[^/:]+)", "cloudbuild.builds.get", rpc((*call).getBuildOperation)),
		read("GET /v1"+location+"/repositories/(?P<id>[^/:]+)", "artifactregistry.repositories.get", rpc((*call).getRepository)),
		write("POST /v1"+location+"/repositories", "artifactregistry.repositories.create", rpc((*call).createRepository)),
		read("GET /v1"+location+"/triggers", "eventarc.triggers.list", rpc((*call).listTriggers)),
		write("POST /v1"+location+"/triggers", "eventarc.triggers.create", rpc((*call).createTrigger)),

		read("GET /v3"+project+"/timeSeries", "monitoring.timeSeries.list", (*Server).listTimeSeries),
		read("GET /v3"+project+"/metricDescriptors/"+requestMetric, "monitoring.metricDescriptors.get", rpc((*call).getMetricDescriptor)),
		read("GET /v3"+project+"/alerts", "monitoring.alerts.list", (*Server).listAlerts),
		read("GET /v3"+project+"/alertPolicies", "monitoring.alertPolicies.list", rpc((*call).listAlertPolicies)),
		write("POST /v3"+project+"/alertPolicies", "monitoring.alertPolicies.create", rpc((*call).createAlertPolicy)),

		read("GET /storage/v1/b", "storage.buckets.list", rpc((*call).listBuckets)),
		write("POST /storage/v1/b", "storage.buckets.create", rpc((*call).insertBucket)),
		read("GET "+bucket, "storage.buckets.get", rpc((*call).getBucket)),
		write("PATCH "+bucket, "storage.buckets.update", rpc((*call).patchBucket)),
		read("GET "+bucket+"/o", "storage.objects.list", rpc((*call).listObjects)),
		read("GET (?:/download)?"+object, "storage.objects.get", (*Server).getObject),
		write("DELETE "+object, "storage.objects.delete", (*Server).deleteObject),
		write("(?:POST|PUT) /upload"+bucket+"/o", "storage.objects.create", (*Server).upload),

		read("POST /v1"+function+":call", "cloudfunctions.functions.call", (*Server).callGen1),
		read("[A-Z]+ "+ownPrefix+"functions"+place+"(?P<id>[^/]+)"+rest, "cloudfunctions.functions.invoke", (*Server).invokeFunction),
		read("[A-Z]+ "+ownPrefix+"run"+place+"(?:(?P<tag>[^/]+)---)?(?P<id>[^/]+)"+rest, "run.routes.invoke", (*Server).invokeService),
		read("POST /v2/entries:list", "logging.logEntries.list", (*Server).listEntries),

		read("GET /v1"+project+"/locations", "cloudfunctions.locations.list", rpc((*call).listLocations)),
		read("GET /v2"+location+"/runtimes", "cloudfunctions.runtimes.list", rpc((*call).listRuntimes)),
		read("GET /v1"+location+"/defaultServiceAccount", "cloudbuild.builds.get", rpc((*call).getBuildAccount)),
		read("GET /v1"+project+"/services/[^/]+", "serviceusage.services.get", rpc((*call).getEnabledAPI)),
		read("GET /v1"+project, "resourcemanager.projects.get", rpc((*call).getProject)),
		read("POST /v1"+project+":getIamPolicy", "resourcemanager.projects.getIamPolicy", rpc((*call).getProjectPolicy)),
		read("POST /v1"+project+":testIamPermissions", "resourcemanager.projects.get", rpc((*call).testPermissions)),
	}
})

// functionURL stands for a function's cloudfunctions.net address.
func functionURL(origin string, at ref) string {
	return origin + ownPrefix + "functions/" + at.Project + "/" + at.Region + "/" + at.ID
}

// serviceURL stands for the run.app address of a service, or of one of its tags.
func serviceURL(origin string, at ref, tag string) string {
	if tag != "" {
		tag += "---"
	}
	return origin + ownPrefix + "run/" + at.Project + "/" + at.Region + "/" + tag + at.serviceID()
}
