package emulator

import (
	"net"
	"path/filepath"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/google"
)

// Env returns the variables that point aws, gcloud, their SDKs and fnwatch itself at this server.
// They include the secret.
func (s *Server) Env() map[string]string {
	_, port, _ := net.SplitHostPort(s.addr) // a listener's address always splits
	env := map[string]string{
		"AWS_ENDPOINT_URL":          s.URL(),
		"AWS_ACCESS_KEY_ID":         s.Secret(),
		"AWS_SECRET_ACCESS_KEY":     "local",
		"AWS_REGION":                "us-east-1",
		"AWS_DEFAULT_REGION":        "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true",

		"FNWATCH_GCP_ENDPOINT": s.URL(),
		"FNWATCH_GCP_TOKEN":    s.Secret(),
		"GOOGLE_CLOUD_PROJECT": "local",

		"CLOUDSDK_AUTH_ACCESS_TOKEN":              s.Secret(),
		"CLOUDSDK_CORE_PROJECT":                   "local",
		"CLOUDSDK_FUNCTIONS_REGION":               "us-central1",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": s.URL() + "/storage/v1/",
		"CLOUDSDK_RUN_REGION":                     "us-central1",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_RUN":     "http://" + net.JoinHostPort(google.RunHost, port) + "/",

		// These keep gcloud from using the user's own login and from calling anywhere else. It looks
		// for a metadata server to name its environment, unless it is told that name.
		"CLOUDSDK_CONFIG":                                 filepath.Join(s.state.Dir(), "gcloud"),
		"CLOUDSDK_METRICS_ENVIRONMENT":                    "fnwatch",
		"CLOUDSDK_CORE_CHECK_GCE_METADATA":                "false",
		"CLOUDSDK_CORE_DISABLE_FILE_LOGGING":              "true",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING":           "true",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
		"CLOUDSDK_SURVEY_DISABLE_PROMPTS":                 "true",
		"GCE_METADATA_HOST":                               s.addr,
		"GCE_METADATA_IP":                                 s.addr,
		"GCE_METADATA_ROOT":                               s.addr,
	}
	for _, api := range []string{"ARTIFACTREGISTRY", "CLOUDFUNCTIONS", "CLOUDBUILD", "CLOUDRESOURCEMANAGER", "LOGGING", "SERVICEUSAGE"} {
		env["CLOUDSDK_API_ENDPOINT_OVERRIDES_"+api] = s.URL() + "/"
	}
	return env
}
