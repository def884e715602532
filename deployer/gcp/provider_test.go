package gcp_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/deployer"
	"github.com/fnwatch/fnwatch/deployer/gcp"
)

// useEndpoint points the environment at endpoint, and fails the test if anything
// looks for default credentials.
func useEndpoint(t *testing.T, endpoint, token string) {
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("stray request for %s", r.URL) }))
	t.Cleanup(trap.Close)
	home := t.TempDir()
	for name, value := range map[string]string{
		"FNWATCH_GCP_ENDPOINT": endpoint, "FNWATCH_GCP_TOKEN": token,
		"GCE_METADATA_HOST": strings.TrimPrefix(trap.URL, "http://"), "STORAGE_EMULATOR_HOST": "",
		"HOME": home, "APPDATA": home, "GOOGLE_APPLICATION_CREDENTIALS": "", "GOOGLE_CLOUD_PROJECT": "", "CLOUDSDK_CORE_PROJECT": "",
	} {
		t.Setenv(name, value)
	}
}

func TestACustomEndpointGetsOnlyTheToken(t *testing.T) {
	c := newCloud(t)
	useEndpoint(t, c.local.Endpoint+"/", c.local.Secret)
	t.Setenv("CLOUDSDK_CORE_PROJECT", "shop-dev")
	c.provider = gcp.New(gcp.Options{Region: "europe-west1"})
	if seen := c.push(inBucket(2, ""), c.code("one")); seen.ID != "projects/shop-dev/locations/europe-west1/functions/thumbs" {
		t.Errorf("ID = %s", seen.ID)
	}

	t.Setenv("FNWATCH_GCP_TOKEN", "mistyped")
	f, err := gcp.New(gcp.Options{Region: "europe-west1"}).Open(t.Context(), spec(2))
	c.must(err)
	if _, err = f.Observe(t.Context()); !errors.Is(err, deployer.ErrCredentials) {
		t.Errorf("error = %v, want ErrCredentials", err)
	}
	c.wantError(err, "FNWATCH_GCP_TOKEN")
}

func TestAnIncompleteAddressSaysWhatToAdd(t *testing.T) {
	c := newCloud(t)
	useEndpoint(t, c.local.Endpoint, c.local.Secret)
	open := func(o gcp.Options, s deployer.Spec) error {
		_, err := gcp.New(o).Open(t.Context(), s)
		return err
	}
	whole := gcp.Options{Project: "shop-dev", Region: "europe-west1"}
	calls := c.during(func() {
		c.must(open(whole, spec(2)))
		c.wantError(open(gcp.Options{Project: "shop-dev"}, spec(2)), `add "region:"`)
		c.wantError(open(gcp.Options{Region: "europe-west1"}, spec(2)), `add "project:"`)
		c.wantError(open(gcp.Options{Project: "Shop Dev", Region: "europe-west1"}, spec(2)), "not a Google project ID")
		c.wantError(open(whole, deployer.Spec{Name: "a/b"}), "cannot name a Google function")
		c.wantError(open(whole, deployer.Spec{Name: "thumbs", Region: "EU West"}), "not a Google region")
		c.wantError(open(whole, deployer.Spec{Name: "thumbs", Settings: inBucket(2, "a.zip").Settings}), `add "bucket:"`)
		t.Setenv("FNWATCH_GCP_ENDPOINT", strings.TrimPrefix(c.local.Endpoint, "http://"))
		c.wantError(open(whole, spec(2)), "FNWATCH_GCP_ENDPOINT")
	})
	if len(calls) > 0 {
		t.Errorf("opening made the calls %v", calls)
	}
}

func TestThePolicyCoversEveryCall(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		s := inBucket(generation, "")
		s.Settings.GCP.Public, s.Settings.GCP.Trigger = true, &deployer.Trigger{Bucket: "uploads"}
		calls := c.during(func() {
			old := c.push(s, c.code("one"))
			c.push(s, c.code("two"))
			f, seen := c.observe(s)
			c.must(f.Download(c.Context(), seen.Code, io.Discard))
			archives, err := f.Archives(c.Context())
			c.must(err)
			c.must(f.DeleteArchive(c.Context(), archives[1]))
			_, err = c.provider.Logs(c.Context(), []deployer.Function{f}, time.Now())
			c.must(err)
			if generation != 1 {
				c.must(c.setAlias("live", all(seen.Version)))
				c.must(f.DeleteVersion(c.Context(), old.Version))
			}
		})
		granted := gcp.Permissions([]deployer.Spec{s})
		for _, call := range calls {
			if !slices.Contains(granted, call.permission) {
				c.Errorf("%s %s needs %s", call.method, call.path, call.permission)
			}
		}
	})
}

func TestThePolicyForCodeOnlyCannotCreateOrShare(t *testing.T) {
	s := spec(1)
	s.CodeOnly, s.Settings.GCP.Public = true, true
	for _, permission := range gcp.Permissions([]deployer.Spec{s}) {
		if strings.Contains(permission, "create") || strings.Contains(permission, "IamPolicy") || strings.HasPrefix(permission, "storage.") {
			t.Errorf("it grants %s", permission)
		}
	}
}
