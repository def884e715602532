package lambda

import (
	"net/http"
	"net/url"
	"strings"
)

type operation struct {
	name   string
	method string
	path   string // a segment in braces is a path value
	serve  func(*call) error
}

const (
	functionsPath   = "/2015-03-31/functions"
	functionPath    = functionsPath + "/{function}"
	mappingsPath    = "/2015-03-31/event-source-mappings"
	tagsPath        = "/2017-03-31/tags/{function}"
	layersPath      = "/2018-10-31/layers"
	layerPath       = layersPath + "/{layer}/versions"
	provisionedPath = "/2019-09-30/functions/{function}/provisioned-concurrency"
	downloadPath    = "/lambda-code/"
)

var operations = []operation{
	{"CreateFunction", "POST", functionsPath, withCode(http.StatusCreated, (*call).createFunction)},
	{"ListFunctions", "GET", functionsPath, read((*call).listFunctions)},
	{"GetFunction", "GET", functionPath, read((*call).getFunction)},
	{"DeleteFunction", "DELETE", functionPath, remove((*call).deleteFunction)},
	{"GetFunctionConfiguration", "GET", functionPath + "/configuration", read((*call).getConfiguration)},
	{"UpdateFunctionConfiguration", "PUT", functionPath + "/configuration", write(http.StatusOK, (*call).updateConfiguration)},
	{"UpdateFunctionCode", "PUT", functionPath + "/code", withCode(http.StatusOK, (*call).updateCode)},
	{"DownloadCode", "GET", downloadPath + "{hash}", (*call).downloadCode},
	{"Invoke", "POST", functionPath + "/invocations", (*call).invoke},
	{"GetFunctionCodeSigningConfig", "GET", "/2020-06-30/functions/{function}/code-signing-config", read((*call).getCodeSigningConfig)},
	{"GetAccountSettings", "GET", "/2016-08-19/account-settings", read((*call).getAccountSettings)},

	{"PublishVersion", "POST", functionPath + "/versions", write(http.StatusCreated, (*call).publishVersion)},
	{"ListVersionsByFunction", "GET", functionPath + "/versions", read((*call).listVersions)},

	{"CreateAlias", "POST", functionPath + "/aliases", write(http.StatusCreated, (*call).createAlias)},
	{"ListAliases", "GET", functionPath + "/aliases", read((*call).listAliases)},
	{"GetAlias", "GET", functionPath + "/aliases/{alias}", read((*call).getAlias)},
	{"UpdateAlias", "PUT", functionPath + "/aliases/{alias}", write(http.StatusOK, (*call).updateAlias)},
	{"DeleteAlias", "DELETE", functionPath + "/aliases/{alias}", remove((*call).deleteAlias)},

	{"PublishLayerVersion", "POST", layerPath, withCode(http.StatusCreated, (*call).publishLayer)},
	{"ListLayerVersions", "GET", layerPath, read((*call).listLayerVersions)},
	{"GetLayerVersion", "GET", layerPath + "/{version}", read((*call).getLayer)},
	{"GetLayerVersionByArn", "GET", layersPath + "?find", read((*call).getLayerByARN)},
	{"ListLayers", "GET", layersPath, read((*call).listLayers)},
	{"DeleteLayerVersion", "DELETE", layerPath + "/{version}", remove((*call).deleteLayer)},

	{"ListTags", "GET", tagsPath, read((*call).listTags)},
	{"TagResource", "POST", tagsPath, write(http.StatusNoContent, (*call).tag)},
	{"UntagResource", "DELETE", tagsPath, remove((*call).untag)},

	{"AddPermission", "POST", functionPath + "/policy", write(http.StatusCreated, (*call).addPermission)},
	{"GetPolicy", "GET", functionPath + "/policy", read((*call).getPolicy)},
	{"RemovePermission", "DELETE", functionPath + "/policy/{statement}", remove((*call).removePermission)},

	{"CreateEventSourceMapping", "POST", mappingsPath, write(http.StatusAccepted, (*call).createMapping)},
	{"ListEventSourceMappings", "GET", mappingsPath, read((*call).listMappings)},
	{"GetEventSourceMapping", "GET", mappingsPath + "/{uuid}", read((*call).getMapping)},
	{"DeleteEventSourceMapping", "DELETE", mappingsPath + "/{uuid}", reply(http.StatusAccepted, (*call).deleteMapping)},

	{"PutProvisionedConcurrencyConfig", "PUT", provisionedPath, write(http.StatusAccepted, (*call).putProvisioned)},
	{"ListProvisionedConcurrencyConfigs", "GET", provisionedPath + "?List", read((*call).listProvisioned)},
	{"GetProvisionedConcurrencyConfig", "GET", provisionedPath, read((*call).getProvisioned)},
	{"DeleteProvisionedConcurrencyConfig", "DELETE", provisionedPath, remove((*call).deleteProvisioned)},
}

// route returns the operation for r, and a copy of r that has its path values. An http.ServeMux
// would not do: some operations differ only in their query, and a path must never be cleaned, lest
// deleting the alias ".." delete the function.
func route(r *http.Request) (operation, *http.Request) {
	segments := strings.Split(r.URL.EscapedPath(), "/")
	for _, op := range operations {
		path, param, _ := strings.Cut(op.path, "?")
		if op.method != r.Method || (param != "" && !r.URL.Query().Has(param)) {
			continue
		}
		if values, ok := match(strings.Split(path, "/"), segments); ok {
			r = r.Clone(r.Context())
			for name, value := range values {
				r.SetPathValue(name, value)
			}
			return op, r
		}
	}
	return operation{}, r
}

func match(pattern, segments []string) (values map[string]string, ok bool) {
	if len(pattern) != len(segments) {
		return nil, false
	}
	values = map[string]string{}
	for i, want := range pattern {
		if strings.HasPrefix(want, "{") {
			values[strings.Trim(want, "{}")], _ = url.PathUnescape(segments[i]) // EscapedPath is always valid
		} else if want != segments[i] {
			return nil, false
		}
	}
	return values, true
}
