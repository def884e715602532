package google

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v2 "google.golang.org/api/cloudfunctions/v2"
	run "google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// deployTemplate adds the revision that a write to the service itself asks for. Its
// image can be run here only if it was built here.
func (c *call) deployTemplate(svc *service, t *runTemplate, dryRun bool, op *operation) error {
	if svc.find(t.Revision) != nil {
		return revisionExists(t.Revision)
	}
	fillTemplate(op.Target, t)
	timeout, err := checkTemplate(op.Target, t)
	if err != nil || dryRun {
		svc.Resource.Template = t
		return err
	}
	container := t.Containers[0]
	built, err := c.findImage(op.Target, svc, container.Image)
	if err != nil {
		return err
	}
	if built.Crash == "" && built.Name == "" && c.config.FailDeploy != nil { // no build has asked
		built.Crash = c.config.FailDeploy(op.Target.ID)
	}
	if built.Crash != "" {
		op.Failure = &v2.Status{Code: failedPrecondition.grpc, Message: "The revision is not ready and cannot serve traffic. " + built.Crash}
	}
	w := built.Workload
	if w != nil {
		w.Env, w.Timeout = map[string]string{}, timeout
		for _, v := range container.Env {
			if v.ValueSource == nil {
				w.Env[v.Name] = v.Value
			}
		}
		w.Event = w.Event || expectsEvents(w.Env)
	}
	rev := svc.addRevision(op.Target, t, w, op)
	rev.From = built.From
	if from := built.From; c.config.OtherOutcomes && from.Object != "" {
		location := fmt.Sprintf("gs://%s/%s#%d", from.Bucket, from.Object, from.Generation)
		rev.Resource.Containers[0].BuildInfo = &run.GoogleCloudRunV2BuildInfo{SourceLocation: location, FunctionTarget: w.EntryPoint}
	}
	if config := svc.Resource.BuildConfig; config != nil {
		config.Name = cmp.Or(built.Name, config.Name)
	}
	svc.HidesIdle = c.config.OtherOutcomes
	return nil
}

// expectsEvents reports whether env tells the Functions Framework what a trigger would.
func expectsEvents(env map[string]string) bool { return env["FUNCTION_SIGNATURE_TYPE"] == "cloudevent" }

// findImage looks among the service's working revisions, and then the recent builds.
// It returns the zero value for an image from elsewhere.
func (c *call) findImage(at ref, svc *service, image string) (imageBuild, error) {
	for _, rev := range slices.Backward(svc.Revisions) {
		if containers := rev.Resource.Containers; rev.ready() && len(containers) > 0 && containers[0].Image == image {
			return imageBuild{Workload: state.Clone(rev.Workload), From: rev.From}, nil
		}
	}
	builds, err := c.builds(at)
	for _, b := range builds {
		if strings.HasSuffix(image, "@"+b.Digest) && b.Failure == "" {
			return b, nil
		}
	}
	return imageBuild{}, err
}

// fillTemplate applies the server's defaults.
func fillTemplate(at ref, t *runTemplate) {
	if len(t.Containers) == 0 {
		t.Containers = []*run.GoogleCloudRunV2Container{{}}
	}
	container := t.Containers[0]
	container.BuildInfo = nil
	container.Resources = cmp.Or(container.Resources, &run.GoogleCloudRunV2ResourceRequirements{CpuIdle: true})
	limits := container.Resources.Limits
	container.Resources.Limits = map[string]string{"cpu": cmp.Or(limits["cpu"], "1000m"), "memory": cmp.Or(limits["memory"], "512Mi")}
	t.Timeout, t.ServiceAccount = cmp.Or(t.Timeout, "300s"), cmp.Or(t.ServiceAccount, at.computeAccount())
	t.Scaling = cmp.Or(t.Scaling, &run.GoogleCloudRunV2RevisionScaling{})
	t.Scaling.MaxInstanceCount = cmp.Or(t.Scaling.MaxInstanceCount, 100)
	if quantity(container.Resources.Limits["cpu"]) >= 1 {
		t.MaxInstanceRequestConcurrency = cmp.Or(t.MaxInstanceRequestConcurrency, 80)
	}
	t.MaxInstanceRequestConcurrency = cmp.Or(t.MaxInstanceRequestConcurrency, 1)
	if vpc := t.VpcAccess; vpc != nil {
		vpc.Egress = cmp.Or(vpc.Egress, "PRIVATE_RANGES_ONLY")
	}
}

func checkTemplate(at ref, t *runTemplate) (timeout time.Duration, err error) {
	timeout, _ = time.ParseDuration(t.Timeout)
	container, env := t.Containers[0], map[string]string{}
	rules := []error{
		require(t.Revision == "" || strings.HasPrefix(t.Revision, at.serviceID()+"-"), "The revision's name must start with %s-", at.serviceID()),
		require(timeout > 0 && timeout <= time.Hour, "Invalid timeout %q: it must be from 1s to 3600s", t.Timeout),
		checkLabels(t.Labels),
		checkInstances(t.Scaling.MinInstanceCount, t.Scaling.MaxInstanceCount),
		checkMachine(container.Resources.Limits["memory"], container.Resources.Limits["cpu"], t.MaxInstanceRequestConcurrency),
	}
	for _, v := range container.Env {
		_, repeated := env[v.Name]
		env[v.Name], rules = v.Value, append(rules, require(!repeated, "The environment variable %s is set twice", v.Name))
	}
	if vpc := t.VpcAccess; vpc != nil && len(vpc.NetworkInterfaces) == 0 {
		rules = append(rules, checkConnector(vpc.Connector, vpc.Egress))
	}
	return timeout, cmp.Or(append(rules, checkEnv(env))...)
}
