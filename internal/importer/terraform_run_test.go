package importer

import "testing"

func TestACloudRunServiceIsImportedOnlyIfItIsAFunction(t *testing.T) {
	_, c := imported(t, tree(t, "fn/index.js", nil), "terraform.tfstate", `{"version": 4, "resources": [
		{"mode": "data", "type": "archive_file", "instances": [{"attributes": {"source_dir": "fn", "output_path": "fn.zip"}}]},
		{"mode": "managed", "type": "google_storage_bucket_object", "instances": [{"attributes": {"bucket": "b", "name": "src/fn.zip", "source": "fn.zip"}}]},
		{"mode": "managed", "type": "google_cloud_run_v2_service", "instances": [
			{"attributes": {"name": "web", "location": "europe-west1", "project": "shop", "build_config": []}},
			{"attributes": {"name": "thumbs", "location": "europe-west1", "project": "shop", "build_config": [{
				"source_location": "gs://b/src/fn.zip", "function_target": "makeThumb",
				"base_image": "us-central1-docker.pkg.dev/serverless-runtimes/google-22-full/runtimes/nodejs22"}]}}]}]}`)
	equal(t, 1, len(c.Functions))
	spec := c.Functions[0].Deploy
	equal(t, []string{"thumbs", "nodejs22", "makeThumb"}, []string{spec.Name, *spec.Settings.Runtime, *spec.Settings.Handler})
	equal(t, "index.js", shipped(t, c))
}
