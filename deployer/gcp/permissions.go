package gcp

import (
	"slices"

	"github.com/fnwatch/fnwatch/deployer"
)

// Permissions returns, sorted, the IAM permissions that all of fnwatch's commands
// need for specs. A spec that names no generation may turn out to be of either.
func Permissions(specs []deployer.Spec) []string {
	var all []string
	need := func(when bool, permissions ...string) {
		if when {
			all = append(all, permissions...)
		}
	}
	for _, spec := range specs {
		want := spec.Settings.GCP
		first, second, creates := want.Generation != 2, want.Generation != 1, !spec.CodeOnly
		need(true,
			"cloudfunctions.functions.get", "cloudfunctions.functions.update", "cloudfunctions.functions.sourceCodeGet",
			"cloudfunctions.operations.get", "iam.serviceAccounts.actAs", "logging.logEntries.list")
		need(creates, "cloudfunctions.functions.create", "run.services.get")
		need(spec.Bucket == "", "cloudfunctions.functions.sourceCodeSet")
		need(spec.Bucket != "", "storage.objects.create", "storage.objects.delete", "storage.objects.get", "storage.objects.list")
		need(first, "cloudfunctions.functions.call")
		need(second,
			"run.services.get", "run.services.update", "run.operations.get",
			"run.revisions.list", "run.revisions.delete", "run.routes.invoke")
		need(creates && want.Public && want.Generation == 1, "cloudfunctions.functions.getIamPolicy", "cloudfunctions.functions.setIamPolicy")
		need(creates && want.Public && second, "run.services.getIamPolicy", "run.services.setIamPolicy")
		need(creates && second && want.Trigger != nil && want.Trigger.Bucket != "", "storage.buckets.get")
	}
	slices.Sort(all)
	return slices.Compact(all)
}
