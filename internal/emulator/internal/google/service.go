package google

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/cloudbuild/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
	run "google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
	"github.com/fnwatch/fnwatch/internal/lazy"
)

const (
	toLatest   = "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST"
	toRevision = "TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION"

	maxRevisions     = 1000
	maxTagAndService = 46
	// keptUnnamed bounds the revisions that no tag or share of traffic has ever named.
	// Every save makes one, and Google's limit would let them slow the local cloud and fill the disk.
	keptUnnamed = 20
)

type (
	runService    = run.GoogleCloudRunV2Service
	runTemplate   = run.GoogleCloudRunV2RevisionTemplate
	trafficTarget = run.GoogleCloudRunV2TrafficTarget
)

// service is a Cloud Run service with its revisions, oldest first.
type service struct {
	Resource  *runService // Its traffic is the routing in effect.
	Revisions []*revision
	Made      int // How many revisions there ever were.

	Wish      []*trafficTarget `json:",omitempty"` // The traffic that was asked for, if that failed.
	Nonce     string           `json:",omitempty"` // See [serviceWrite].
	HidesIdle bool             `json:",omitempty"` // See [Config.OtherOutcomes].
}

type revision struct {
	Number   int
	Resource *run.GoogleCloudRunV2Revision
	Workload *workload                // Nil for a container image, which cannot be run here.
	From     cloudbuild.StorageSource `json:",omitzero"`  // What its image was built from, if Cloud Run built it.
	Unnamed  bool                     `json:",omitempty"` // See keptUnnamed.
}

func (rev *revision) ready() bool { return rev.Resource.Conditions[0].State == "CONDITION_SUCCEEDED" }

func (rev *revision) id() string { return path.Base(rev.Resource.Name) }

func newService(at ref, now time.Time) *service {
	return &service{Resource: &run.GoogleCloudRunV2Service{
		Name: at.service(), Uid: uuid(), CreateTime: stamp(now), Ingress: "INGRESS_TRAFFIC_ALL",
		Traffic: []*trafficTarget{{Type: toLatest, Percent: 100}},
	}}
}

// touch marks a change, which makes older etags stale.
func (svc *service) touch(now time.Time, failure *v2.Status) {
	res := svc.Resource
	res.Generation++
	if res.UpdateTime = stamp(now); failure == nil {
		res.ObservedGeneration = res.Generation
	}
	res.Etag = fmt.Sprintf(`"%s/%d"`, res.Uid, res.Generation)
	res.TerminalCondition = readiness(now, failure)
}

func (svc *service) checkEtag(etag string) error {
	if res := svc.Resource; etag != "" && etag != res.Etag {
		return aborted.errorf("Conflict for resource '%s': version '%s' was specified but current version is '%s'.", path.Base(res.Name), etag, res.Etag)
	}
	return nil
}

func readiness(now time.Time, failure *v2.Status) *run.GoogleCloudRunV2Condition {
	ready := &run.GoogleCloudRunV2Condition{Type: "Ready", State: "CONDITION_SUCCEEDED", LastTransitionTime: stamp(now)}
	if failure != nil {
		ready.State, ready.Message = "CONDITION_FAILED", failure.Message
	}
	return ready
}

// deploy adds the revision that a function's deploy makes.
func (svc *service) deploy(at ref, fn *v2.Function, w *workload, op *operation, takeAll bool) {
	labels := map[string]string{"goog-managed-by": "cloudfunctions"}
	maps.Copy(labels, fn.Labels)
	build, config, source := fn.BuildConfig, fn.ServiceConfig, fn.BuildConfig.Source.StorageSource
	container := &run.GoogleCloudRunV2Container{
		Name:      "worker",
		Image:     fmt.Sprintf("%s-docker.pkg.dev/%s/gcf-artifacts/%s:version_%d", at.Region, at.Project, at.serviceID(), svc.Made+1),
		Resources: &run.GoogleCloudRunV2ResourceRequirements{Limits: map[string]string{"cpu": config.AvailableCpu, "memory": config.AvailableMemory}},
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		container.Env = append(container.Env, &run.GoogleCloudRunV2EnvVar{Name: name, Value: w.Env[name]})
	}
	for _, v := range config.SecretEnvironmentVariables {
		ref := &run.GoogleCloudRunV2SecretKeySelector{Secret: "projects/" + v.ProjectId + "/secrets/" + v.Secret, Version: v.Version}
		container.Env = append(container.Env, &run.GoogleCloudRunV2EnvVar{Name: v.Key, ValueSource: &run.GoogleCloudRunV2EnvVarSource{SecretKeyRef: ref}})
	}
	var vpc *run.GoogleCloudRunV2VpcAccess
	if config.VpcConnector != "" {
		vpc = &run.GoogleCloudRunV2VpcAccess{Connector: config.VpcConnector, Egress: config.VpcConnectorEgressSettings}
	}
	svc.Resource.Labels, svc.Resource.Ingress = labels, runIngresses[config.IngressSettings]
	svc.Resource.BuildConfig = &run.GoogleCloudRunV2BuildConfig{
		Name: op.buildName(), FunctionTarget: build.EntryPoint, EnvironmentVariables: build.EnvironmentVariables,
		ImageUri: container.Image, BaseImage: at.Region + "-docker.pkg.dev/serverless-runtimes/google-22-full/runtimes/" + build.Runtime,
		SourceLocation: fmt.Sprintf("gs://%s/%s#%d", source.Bucket, source.Object, source.Generation),
	}
	svc.addRevision(at, &run.GoogleCloudRunV2RevisionTemplate{
		Labels: labels, Containers: []*run.GoogleCloudRunV2Container{container}, VpcAccess: vpc,
		Timeout: fmt.Sprintf("%ds", config.TimeoutSeconds), ServiceAccount: config.ServiceAccountEmail,
		MaxInstanceRequestConcurrency: config.MaxInstanceRequestConcurrency,
		Scaling:                       &run.GoogleCloudRunV2RevisionScaling{MinInstanceCount: config.MinInstanceCount, MaxInstanceCount: config.MaxInstanceCount},
	}, w, op)
	if takeAll && op.Failure == nil {
		traffic := []*trafficTarget{{Type: toLatest, Percent: 100}}
		for _, t := range svc.Resource.Traffic {
			if t.Tag != "" {
				traffic = append(traffic, &trafficTarget{Type: t.Type, Revision: t.Revision, Tag: t.Tag})
			}
		}
		svc.Resource.Traffic, svc.Wish = traffic, nil
	}
	svc.touch(op.Ends, op.Failure)
}

func (svc *service) addRevision(at ref, template *runTemplate, w *workload, op *operation) *revision {
	svc.Made++
	template.Revision = cmp.Or(template.Revision, fmt.Sprintf("%s-%05d-%s", at.serviceID(), svc.Made, strings.ToLower(rand.Text()[:3])))
	name := at.service() + "/revisions/" + template.Revision
	rev := &revision{Number: svc.Made, Workload: w, Unnamed: true, Resource: &run.GoogleCloudRunV2Revision{
		Name: name, Uid: uuid(), Service: at.serviceID(), Generation: 1, CreateTime: stamp(op.Ends), UpdateTime: stamp(op.Ends),
		Labels: template.Labels, Annotations: template.Annotations, Containers: state.Clone(template.Containers), Scaling: template.Scaling,
		Timeout: template.Timeout, ServiceAccount: template.ServiceAccount, VpcAccess: template.VpcAccess,
		MaxInstanceRequestConcurrency: template.MaxInstanceRequestConcurrency,
		Conditions:                    []*run.GoogleCloudRunV2Condition{readiness(op.Ends, op.Failure)},
	}}
	svc.Revisions = append(svc.Revisions, rev)
	svc.Resource.Template, svc.Resource.LatestCreatedRevision = template, name
	if op.Failure == nil {
		svc.Resource.LatestReadyRevision = name
	}
	svc.trim(keptUnnamed, slices.DeleteFunc(slices.Clone(svc.Revisions), func(rev *revision) bool { return !rev.Unnamed }))
	svc.trim(maxRevisions, svc.Revisions)
	return rev
}

// trim removes the oldest of revisions that is not needed, if there are more than most.
func (svc *service) trim(most int, revisions []*revision) {
	if len(revisions) <= most {
		return
	}
	if i := slices.IndexFunc(revisions, func(rev *revision) bool { return !svc.needs(rev.id()) }); i >= 0 {
		svc.remove(revisions[i].id())
	}
}

func (svc *service) find(id string) *revision {
	for _, rev := range svc.Revisions {
		if rev.id() == id {
			return rev
		}
	}
	return nil
}

func (svc *service) latestReady() string { return path.Base(svc.Resource.LatestReadyRevision) }

// resolve returns the id of the revision that a target sends requests to.
func (svc *service) resolve(t *trafficTarget) string { return cmp.Or(t.Revision, svc.latestReady()) }

// share is the percentage of the main URL's requests that a revision gets.
func (svc *service) share(id string) (percent int64) {
	for _, t := range svc.Resource.Traffic {
		if svc.resolve(t) == id {
			percent += t.Percent
		}
	}
	return percent
}

// needs reports whether a revision is the latest or serves. A tag does not protect one.
func (svc *service) needs(id string) bool {
	return id == svc.latestReady() || id == path.Base(svc.Resource.LatestCreatedRevision) || svc.share(id) > 0
}

// remove deletes a revision, and its tags with it.
func (svc *service) remove(id string) {
	svc.Revisions = slices.DeleteFunc(svc.Revisions, func(rev *revision) bool { return rev.id() == id })
	svc.Resource.Traffic = slices.DeleteFunc(svc.Resource.Traffic, func(t *trafficTarget) bool { return t.Revision == id })
}

// asked returns the service as it was last asked to be.
func (svc *service) asked() *runService {
	res := state.Clone(svc.Resource)
	if svc.Wish != nil {
		res.Traffic = svc.Wish
	}
	return res
}

// show adds the addresses and the routing in effect.
func (svc *service) show(origin string, at ref) *runService {
	res := svc.asked()
	for _, rev := range svc.Revisions {
		reached := func(t *trafficTarget) bool { return svc.resolve(t) == rev.id() }
		if svc.HidesIdle && slices.ContainsFunc(svc.Resource.Traffic, reached) {
			res.LatestReadyRevision = rev.Resource.Name
		}
	}
	res.Uri = serviceURL(origin, at, "")
	res.Urls = []string{res.Uri}
	for _, t := range svc.Resource.Traffic {
		// An untagged status for the latest revision does not name it.
		status := &run.GoogleCloudRunV2TrafficTargetStatus{Type: t.Type, Revision: t.Revision, Percent: t.Percent, Tag: t.Tag}
		if t.Tag != "" {
			status.Revision, status.Uri = svc.resolve(t), serviceURL(origin, at, t.Tag)
		}
		res.TrafficStatuses = append(res.TrafficStatuses, status)
	}
	return res
}

var runIngresses = map[string]string{
	"ALLOW_ALL": "INGRESS_TRAFFIC_ALL", "ALLOW_INTERNAL_ONLY": "INGRESS_TRAFFIC_INTERNAL_ONLY", "ALLOW_INTERNAL_AND_GCLB": "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER",
}

var tagForm = lazy.Regexp(`^[a-z][a-z0-9-]+[a-z0-9]$`)

// route sets the traffic. A malformed list is refused; one that names an
// unusable revision is accepted, and op then fails.
func (svc *service) route(at ref, traffic []*trafficTarget, op *operation) error {
	if len(traffic) == 0 {
		traffic = []*trafficTarget{{Type: toLatest, Percent: 100}}
	}
	var total int64
	var failure *v2.Status
	tags := map[string]bool{}
	for _, t := range traffic {
		typeFits := (t.Type == toLatest && t.Revision == "") || (t.Type == toRevision && t.Revision != "")
		if err := cmp.Or(
			require(typeFits,
				"service.traffic: a target needs a type, and names a revision exactly when that is %s", toRevision),
			require(t.Percent >= 0 && t.Percent <= 100, "service.traffic: percent %d is out of range", t.Percent),
			require(t.Tag == "" || tagForm().MatchString(t.Tag),
				"service.traffic: tag %q must be at least 3 lower-case letters, digits and hyphens, start with a letter and not end with a hyphen", t.Tag),
			require(t.Tag == "" || len(t.Tag)+len(at.serviceID()) <= maxTagAndService,
				"service.traffic: tag %q and the service name together cannot exceed %d characters", t.Tag, maxTagAndService),
			require(t.Tag == "" || !tags[t.Tag], "service.traffic: tag %q is not unique", t.Tag),
		); err != nil {
			return err
		}
		total += t.Percent
		tags[t.Tag] = true
		if rev := svc.find(svc.resolve(t)); rev != nil && rev.ready() {
			rev.Unnamed = rev.Unnamed && t.Type == toLatest
		} else if t.Type == toRevision {
			failure = &v2.Status{Code: failedPrecondition.grpc, Message: fmt.Sprintf("Revision '%s' does not exist or is not ready.", t.Revision)}
		}
	}
	if svc.Wish, op.Failure = traffic, cmp.Or(op.Failure, failure); op.Failure == nil {
		svc.Resource.Traffic, svc.Wish = traffic, nil
	}
	return require(total == 100, "service.traffic: percents total %d, not 100", total)
}
