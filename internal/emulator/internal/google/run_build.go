package google

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"google.golang.org/api/artifactregistry/v1"
	"google.golang.org/api/cloudbuild/v1"
	v2 "google.golang.org/api/cloudfunctions/v2"
	run "google.golang.org/api/run/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// This file builds images for Cloud Run. A build takes no time: the reply says that
// it is queued, and the first look finds it over.

// keptBuilds bounds the builds of one region that can be looked at or deployed. An
// image that was deployed lasts as long as its revision.
const keptBuilds = 32

var (
	buildTable      = state.NewTable[[]imageBuild]("google-builds")
	repositoryTable = state.NewTable[artifactregistry.Repository]("google-repositories")
)

// imageBuild is one build, and the image that it made.
type imageBuild struct {
	Name, Log     string
	Image, Digest string
	From          cloudbuild.StorageSource // That object keeps the archive.
	Workload      *workload                // Without what a revision adds.
	// Failure is why the build failed, and Crash why its image does not start.
	Failure, Crash string
}

func (c *call) builds(at ref) ([]imageBuild, error) {
	builds, err := buildTable.In(buildScope(at)).Get(c.tx, at.Region)
	return *cmp.Or(builds, new([]imageBuild)), err
}

func (c *call) submitBuild(r *http.Request) (*run.GoogleCloudRunV2SubmitBuildResponse, error) {
	request, err := decode[run.GoogleCloudRunV2SubmitBuildRequest](r.Body)
	if err != nil {
		return nil, err
	}
	at, from, pack := refOf(r), request.StorageSource, request.BuildpackBuild
	if from == nil || pack == nil || request.ImageUri == "" {
		return nil, invalidArgument.errorf("The emulator needs storageSource, imageUri and buildpackBuild")
	}
	image, _, _ := strings.Cut(path.Base(request.ImageUri), ":")
	runtime := path.Base(pack.BaseImage)
	o, err := c.sourceObject(v2.StorageSource{Bucket: from.Bucket, Object: from.Object, Generation: from.Generation})
	_, noRepository := c.repository(ref{at.Project, at.Region, path.Base(path.Dir(request.ImageUri))})
	if err := cmp.Or(err, checkRuntime(runtime), noRepository); err != nil {
		return nil, err
	}
	at.ID = image
	op := &operation{API: cloudRun, Target: at}
	w := &workload{Archive: o.Blob, Runtime: runtime, EntryPoint: pack.FunctionTarget}
	v, err := c.build(op, w, pack.EnvironmentVariables)
	if err != nil {
		return nil, err
	}
	b := imageBuild{
		Name: op.buildName(), Log: op.buildLog(), Image: request.ImageUri, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(op.Build))),
		From: cloudbuild.StorageSource{Bucket: from.Bucket, Object: from.Object, Generation: o.Meta.Generation}, Workload: w, Failure: v.reason,
	}
	if v.atStartup {
		b.Failure, b.Crash = "", v.reason
	}
	builds, err := c.builds(at)
	if err != nil {
		return nil, err
	}
	builds = append(builds[max(0, len(builds)-keptBuilds+1):], b)
	queued := &cloudbuild.Build{Id: op.Build, Name: b.Name, LogUrl: b.Log, ProjectId: at.Project, Status: "QUEUED"}
	return &run.GoogleCloudRunV2SubmitBuildResponse{
		BaseImageUri:   at.Region + "-docker.pkg.dev/serverless-runtimes/google-22/runtimes/" + runtime,
		BuildOperation: &run.GoogleLongrunningOperation{Name: at.location() + "/operations/" + op.Build, Metadata: buildMetadata(queued)},
	}, buildTable.In(buildScope(at)).Put(c.tx, at.Region, &builds)
}

func buildMetadata(b *cloudbuild.Build) []byte {
	return typed("devtools.cloudbuild.v1.BuildOperationMetadata", cloudbuild.BuildOperationMetadata{Build: b})
}

// buildScope is the project's number, by which a build's name has it.
func buildScope(at ref) string {
	if strings.Trim(at.Project, "0123456789") == "" {
		return at.Project
	}
	return fmt.Sprint(at.projectNumber())
}

func (b imageBuild) show() *cloudbuild.Build {
	out := &cloudbuild.Build{Id: path.Base(b.Name), Name: b.Name, LogUrl: b.Log, Status: "SUCCESS", Source: &cloudbuild.Source{StorageSource: &b.From}}
	if b.Failure != "" {
		out.Status, out.FailureInfo = "FAILURE", &cloudbuild.FailureInfo{Type: "USER_BUILD_STEP", Detail: b.Failure}
	} else {
		out.Results = &cloudbuild.Results{Images: []*cloudbuild.BuiltImage{{Name: b.Image, Digest: b.Digest}}}
	}
	return out
}

func (c *call) listBuilds(r *http.Request) (*cloudbuild.ListBuildsResponse, error) {
	builds, err := c.builds(refOf(r))
	out := &cloudbuild.ListBuildsResponse{}
	for _, b := range slices.Backward(builds) {
		out.Builds = append(out.Builds, b.show())
	}
	return out, err
}

func (c *call) getBuild(r *http.Request) (*cloudbuild.Build, error) {
	at := refOf(r)
	builds, err := c.builds(at)
	for _, b := range builds {
		if path.Base(b.Name) == at.ID {
			return b.show(), nil
		}
	}
	return nil, cmp.Or(err, missing(at.location()+"/builds/"+at.ID))
}

// getBuildOperation is how gcloud looks at a build.
func (c *call) getBuildOperation(r *http.Request) (*cloudbuild.Operation, error) {
	b, err := c.getBuild(r)
	if err != nil {
		return nil, err
	}
	op := &cloudbuild.Operation{Name: strings.TrimPrefix(r.URL.Path, "/v1/"), Done: true, Metadata: buildMetadata(b)}
	if b.FailureInfo != nil {
		op.Error = &cloudbuild.Status{Code: invalidArgument.grpc, Message: b.FailureInfo.Detail}
	} else {
		op.Response = typed("devtools.cloudbuild.v1.Build", b)
	}
	return op, nil
}

// repository finds a repository. Only gcloud's own has to be created first, and any other is taken to exist.
func (c *call) repository(at ref) (*artifactregistry.Repository, error) {
	if at.ID != "cloud-run-source-deploy" {
		return &artifactregistry.Repository{Name: at.location() + "/repositories/" + at.ID, Format: "DOCKER"}, nil
	}
	repository, err := repositoryTable.In(at.Project).Get(c.tx, at.key())
	if repository == nil {
		return nil, cmp.Or(err, missing(at.location()+"/repositories/"+at.ID))
	}
	return repository, nil
}

func (c *call) getRepository(r *http.Request) (*artifactregistry.Repository, error) {
	return c.repository(refOf(r))
}

func (c *call) createRepository(r *http.Request) (*artifactregistry.Operation, error) {
	repository, err := decode[artifactregistry.Repository](r.Body)
	if err != nil {
		return nil, err
	}
	at := refOf(r)
	at.ID = r.URL.Query().Get("repositoryId")
	if old, _ := c.repository(at); old != nil {
		return nil, alreadyExists.errorf("the repository already exists")
	}
	repository.Name = at.location() + "/repositories/" + at.ID
	op := &artifactregistry.Operation{Name: at.location() + "/operations/repository-" + at.ID}
	return op, repositoryTable.In(at.Project).Put(c.tx, at.key(), repository)
}

func (c *call) getRepositoryOperation(r *http.Request) (*v2.Operation, error) {
	repository, err := c.getRepository(r)
	if err != nil {
		return nil, err
	}
	return overAtOnce(r, "devtools.artifactregistry.v1.Repository", repository), nil
}
