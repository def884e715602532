package gcp

import (
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

// Permissions returns, sorted, the IAM permissions that all of fnwatch's commands
// need for specs. A spec that names no generation may turn out to be of any, but
// would be created as generation 2. The manual gives the call that needs each.
func Permissions(specs []deployer.Spec) []string {
	var all []string
	need := func(when bool, permissions ...string) {
		if when {
			all = append(all, permissions...)
		}
	}
	for _, spec := range specs {
		want, canary := spec.Settings.GCP, spec.Release.Canary
		mayBe := func(generation int) bool { return want.Generation == 0 || want.Generation == generation }
		functions, services := mayBe(1) || mayBe(2), mayBe(2) || mayBe(onRun)
		creates := !spec.CodeOnly || spec.Sandbox != ""
		public, trigger := want.Public && !spec.CodeOnly, *orZero(want.Trigger)

		need(true, "iam.serviceAccounts.actAs", "logging.logEntries.list")
		need(functions, "cloudfunctions.functions.get", "cloudfunctions.functions.update", "cloudfunctions.functions.sourceCodeGet", "cloudfunctions.operations.get")
		need(functions && spec.Bucket == "", "cloudfunctions.functions.sourceCodeSet")
		need(spec.Bucket != "" || mayBe(onRun), "storage.objects.create", "storage.objects.delete", "storage.objects.get", "storage.objects.list")
		need(mayBe(1), "cloudfunctions.functions.call", "cloudfunctions.functions.invoke")
		need(services,
			"run.services.get", "run.services.update", "run.operations.get", "run.revisions.get", "run.revisions.list", "run.revisions.delete",
			"run.routes.invoke", "storage.objects.get", "artifactregistry.repositories.downloadArtifacts")
		need(mayBe(onRun), "cloudbuild.builds.create", "cloudbuild.builds.get", "artifactregistry.repositories.get", "eventarc.triggers.list")
		need(mayBe(onRun) && spec.Bucket == "", "storage.buckets.list")

		// Creating looks for the name in both APIs, and sandboxes are listed in both.
		need(creates, "cloudfunctions.functions.get", "cloudfunctions.functions.list", "run.services.get", "run.services.list")
		need(creates && functions, "cloudfunctions.functions.create", "cloudfunctions.functions.delete")
		need(creates && mayBe(onRun), "run.services.create", "run.services.delete", "artifactregistry.repositories.create")
		need(creates && mayBe(onRun) && spec.Bucket == "", "storage.buckets.create")
		need(creates && mayBe(onRun) && trigger != deployer.Trigger{}, "eventarc.triggers.create", "eventarc.operations.get")
		need(creates && services && (trigger.Bucket != "" || orZero(trigger.Event).Filters["bucket"] != ""), "storage.buckets.get")

		need(public && mayBe(1), "cloudfunctions.functions.getIamPolicy", "cloudfunctions.functions.setIamPolicy")
		need(public && services, "run.services.getIamPolicy", "run.services.setIamPolicy")
		need(canary != nil, "monitoring.metricDescriptors.get", "monitoring.timeSeries.list")
		need(canary != nil && len(canary.Alarms) > 0, "monitoring.alertPolicies.list", "monitoring.alerts.list")
	}
	slices.Sort(all)
	return slices.Compact(all)
}
