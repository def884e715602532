package gcp_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fnwatch/fnwatch/deployer"
)

func TestCheckingAFunctionTakesOneReadOfItAndOneOfItsService(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		c.restart()
		if calls := c.during(func() { c.observe(spec(generation)) }); len(calls) != generation {
			c.Errorf("calls = %v, want %d", calls, generation)
		}
	})
}

func TestAnExistingFunctionsGenerationIsDetected(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		c.restart()
		two := c.code("two")
		seen := c.push(spec(3-generation), two)
		c.wantDeployed(spec(0), two)
		if want := fmt.Sprintf("is generation %d", generation); !strings.Contains(strings.Join(seen.Warnings, ""), want) {
			c.Errorf("warnings = %q, want %q", seen.Warnings, want)
		}
		if calls := c.during(func() { c.observe(spec(0)) }); len(calls) != generation {
			c.Errorf("calls once the generation is known = %v, want %d", calls, generation)
		}
	})
}

func TestCodeThatGcloudDeployedUnderOurLabelIsNotTakenForOurs(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		ours, theirs := c.push(spec(generation), c.code("ours")), c.code("theirs")
		c.deployAsGcloud(generation, theirs)
		if !strings.Contains(c.rest(http.MethodGet, resource(generation), ""), "fnwatch-digest") {
			c.Fatal("the label is gone, so this proves nothing")
		}
		if _, seen := c.observe(spec(generation)); seen.Code.Fingerprint == ours.Code.Fingerprint || seen.Failure != "" {
			c.Errorf("after gcloud's deploy: %+v, want a working function with another fingerprint", seen)
		}
		c.wantDeployed(spec(generation), theirs)
	})
}

func TestAFailedDeployNeverReadsAsAGoodOne(t *testing.T) {
	for _, reason := range []string{"syntax error", "syntax error [stored]", "Container Healthcheck failed", "Container Healthcheck failed [stored]"} {
		t.Run(reason, func(t *testing.T) {
			bothGenerations(t, func(c *cloud, generation int) {
				s, good, next := spec(generation), c.code("good"), c.code("next")
				s.Bucket = "sources"
				c.push(s, good)
				s.Settings.Description = new("next")
				c.failNextDeploy(reason)
				_, err := c.tryPush(s, next)
				c.wantError(err, reason, "https://console.cloud.google.com/cloud-build/")

				c.restart()
				_, seen := c.observe(s)
				if stored := strings.Contains(reason, "[stored]"); stored != (seen.Failure != "") || (stored && seen.Code.Fingerprint != "") {
					c.Errorf("failure = %q with fingerprint %q", seen.Failure, seen.Code.Fingerprint)
				}
				c.wantDeployed(s, good)

				if seen := c.push(s, next); seen.Failure != "" || len(seen.Differences) > 0 {
					c.Errorf("after a deploy that worked: %+v", seen)
				}
				c.wantDeployed(s, next)
			})
		})
	}
}

func TestAnActiveFunctionThatIsBrokenReadsAsFailed(t *testing.T) {
	c := newCloud(t)
	for want, fields := range map[string]string{
		"service is gone": `"stateMessages":[{"severity":"WARNING","message":"old runtime"},{"severity":"ERROR","message":"service is gone"}]`,
		"did not build": `"buildConfig":{"source":{"storageSource":{"object":"o","generation":"2"}},
			"sourceProvenance":{"resolvedStorageSource":{"object":"o","generation":"1"}}}`,
		"did not take effect": `"labels":{"fnwatch-replaces":"thumbs-00001-abc"},"serviceConfig":{"revision":"thumbs-00001-abc"}`,
	} {
		c.on(http.MethodGet, "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprintf(w, `{"state":"ACTIVE",%s}`, fields)
		})
		if _, seen := c.observe(spec(2)); !strings.HasSuffix(seen.Failure, want) {
			t.Errorf("failure = %q, want %q", seen.Failure, want)
		}
	}
}

func TestADeployThatLandsDuringOurUploadIsNotOverwritten(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		theirs := c.code("theirs")
		c.on(http.MethodPut, "", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			c.deployAsGcloud(generation, theirs)
			next.ServeHTTP(w, r)
		})
		if _, err := c.tryPush(spec(generation), c.code("two")); !errors.Is(err, deployer.ErrChanged) {
			c.Errorf("error = %v, want ErrChanged", err)
		}
		c.wantDeployed(spec(generation), theirs)
	})
}

func TestADeployRightAfterOursIsNotReportedAsOurs(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		theirs := c.code("theirs")
		c.on(http.MethodGet, "/operations/", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			c.deployAsGcloud(generation, theirs)
			next.ServeHTTP(w, r)
		})
		if _, err := c.tryPush(spec(generation), c.code("two")); !errors.Is(err, deployer.ErrChanged) {
			c.Errorf("error = %v, want ErrChanged", err)
		}
	})
}

func TestALostReplyCausesNoSecondWrite(t *testing.T) {
	everyGeneration(t, func(c *cloud, generation int) {
		c.push(spec(generation), c.code("one"))
		for word, lose := range map[string]func(http.ResponseWriter){
			"reset":   func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
			"gateway": func(w http.ResponseWriter) { refuse(w, http.StatusServiceUnavailable, "try again") },
		} {
			c.on(http.MethodPatch, "", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				lose(w)
			})
			var err error
			code := c.code(word)
			calls := c.during(func() { _, err = c.tryPush(spec(generation), code) })
			if !errors.Is(err, deployer.ErrTransient) || len(updates(calls)) != 1 {
				c.Errorf("%s: error = %v after %d updates, want ErrTransient after one", word, err, len(updates(calls)))
			}
			c.wantDeployed(spec(generation), code)
		}
	})
}

func TestSeventyFunctionsLandWhereFiveOperationsAreAdmitted(t *testing.T) {
	t.Parallel()
	c, admitted := newCloud(t), 5
	var mu sync.Mutex
	var running, refused, started, mostStarted int
	c.locked(func() {
		c.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			defer mu.Unlock()
			switch path := r.URL.Path; {
			case strings.HasSuffix(path, ":generateUploadUrl"):
				started++
				mostStarted = max(mostStarted, started)
			case strings.HasSuffix(path, "/functions") && running == admitted:
				refused++
				refuse(w, []int{http.StatusTooManyRequests, http.StatusConflict}[refused%2], "unable to queue the operation")
				return
			case strings.HasSuffix(path, "/functions"):
				running++
			case strings.Contains(path, "/operations/") && refused == 0: // builds last until the server is full
				fmt.Fprintf(w, `{"name":%q}`, path)
				return
			case strings.Contains(path, "/operations/"):
				running--
				started--
			}
			next.ServeHTTP(w, r)
		}
	})
	code := c.code("shared")
	var all errgroup.Group
	for i := range 70 {
		s := spec(i%2 + 1)
		s.Name = fmt.Sprint("fn-", i)
		f, base := c.observe(s)
		all.Go(func() error {
			_, err := f.Deploy(t.Context(), deployment(base, code))
			return err
		})
	}
	c.must(all.Wait())
	if landed := strings.Count(c.rest(http.MethodGet, "/v2/"+location+"/functions?pageSize=100", ""), `"ACTIVE"`); landed != 70 || mostStarted > 16 {
		t.Errorf("%d functions landed, up to %d at once; want 70, and at most 16", landed, mostStarted)
	}
}

func TestCloudRunsQuotaIsWaitedOut(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.push(spec(2), c.code("one"))
	c.on(http.MethodPatch, "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		c.behave()
		fmt.Fprint(w, `{"done":true,"error":{"code":8,"message":"Quota exceeded for Cloud Run writes"}}`)
	})
	two := c.code("two")
	c.push(spec(2), two)
	c.wantDeployed(spec(2), two)
}

func TestAPassingFaultDoesNotFailARead(t *testing.T) {
	c := newCloud(t)
	c.push(spec(2), c.code("one"))
	var faults atomic.Int32
	c.on(http.MethodGet, "", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if faults.Add(1) <= 3 {
			refuse(w, http.StatusServiceUnavailable, "try again")
			return
		}
		next.ServeHTTP(w, r)
	})
	if _, seen := c.observe(spec(2)); !seen.Exists {
		t.Error("the function is missing")
	}
}

func TestGooglesStagesAreShown(t *testing.T) {
	c := newSlowCloud(t, time.Minute)
	f, base := c.observe(spec(2))
	d := deployment(base, c.code("one"))
	var stages []string
	d.Progress = func(p deployer.Progress) {
		c.locked(func() { stages = append(stages, p.Stage) })
		if p.Stage == "build" || p.Stage == "service" {
			c.advance(30 * time.Second)
		}
	}
	_, err := f.Deploy(t.Context(), d)
	c.must(err)
	if got, want := slices.Compact(stages), []string{"upload", "create", "build", "service"}; !slices.Equal(got, want) {
		t.Errorf("stages = %q, want %q", got, want)
	}
}

func TestAServiceThatIsNoFunctionIsRefusedByName(t *testing.T) {
	c := newCloud(t)
	c.rest(http.MethodPost, "/v2/"+location+"/services?serviceId=thumbs", "{}")
	f, err := c.provider.Open(t.Context(), spec(2))
	c.must(err)
	_, err = f.Observe(t.Context())
	c.wantError(err, "thumbs is a Cloud Run service that is not a function", "gcloud run deploy thumbs")
}

func TestCreatingSaysWhatItNeeds(t *testing.T) {
	c := newCloud(t)
	_, err := c.tryPush(deployer.Spec{Name: "thumbs"}, c.code("one"))
	c.wantError(err, `add "runtime:"`)
	s := spec(2)
	s.CodeOnly = true
	_, err = c.tryPush(s, c.code("one"))
	c.wantError(err, "code_only")
}

func TestErrorsHideVariablesAndSignedURLs(t *testing.T) {
	bothGenerations(t, func(c *cloud, generation int) {
		s := spec(generation)
		s.Settings.Env = deployer.Env{"OLD": new("marker-deployed")}
		c.push(s, c.code("one"))
		s.Settings.Env, s.Settings.GCP.BuildEnv = deployer.Env{"NEW": new("marker-declared")}, deployer.Env{"NPM": new("marker-build")}
		const echo = "bad marker-deployed marker-declared marker-build at https://storage.example/o?X-Goog-Signature=marker"

		c.failNextDeploy(echo)
		_, failed := c.tryPush(s, c.code("two"))
		c.on(http.MethodPatch, "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuse(w, http.StatusBadRequest, echo) })
		_, refused := c.tryPush(s, c.code("two"))
		_, seen := c.observe(s)
		c.wantError(failed, "bad ****")
		c.wantError(refused, "bad ****")
		if all := fmt.Sprint(failed, refused, seen); strings.Contains(all, "marker") {
			c.Errorf("a marker shows in %s", all)
		}
	})
}

func TestTheSourceOfAFailedAttemptIsNotTakenForTheDeployedOne(t *testing.T) {
	c := newCloud(t)
	c.push(spec(2), c.code("one"))
	c.on(http.MethodGet, ".zip", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("X-Goog-Generation", "1")
		next.ServeHTTP(w, r)
	})
	f, seen := c.observe(spec(2))
	if err := f.Download(t.Context(), seen.Code, httptest.NewRecorder()); !errors.Is(err, deployer.ErrNoDownload) {
		t.Errorf("error = %v, want ErrNoDownload", err)
	}
}

func TestAServiceOfAnotherFunctionIsNotTakenOver(t *testing.T) {
	c, other := newCloud(t), spec(2)
	other.Name = "Thumbs"
	c.push(other, c.code("one"))
	f, err := c.provider.Open(t.Context(), spec(onRun))
	c.must(err)
	_, err = f.Observe(t.Context())
	c.wantError(err, "belongs to another function")
}
