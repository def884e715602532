package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

// callTime is how far the cloud's clock moves with each call, so that an update
// stays in progress for a number of calls, whatever the machine's speed.
const callTime = time.Second

// mishap is what befalls a call.
type mishap string

const (
	noMishap    mishap = ""
	throttled   mishap = "429"
	conflicted  mishap = "409"
	faulted     mishap = "500"
	faultedLate mishap = "500 after the write"
	replyLost   mishap = "reply dropped"
	tooSlow     mishap = "upload outlasts its signature"
	failedLate  mishap = "update fails late"
	interrupted mishap = "Ctrl-C"
	overtaken   mishap = "foreign deploy just before"
)

// passingConflicts are Lambda's wordings of a 409 that ends by itself.
var passingConflicts = []string{
	"An update is in progress", "The function is currently in the following state: 'Pending'",
	"The function could not be updated due to a concurrent update operation", "Conflict due to concurrent requests on this function",
}

// weather decides the mishaps.
type weather struct {
	dice *rand.Rand
	rate float64
	// doom is why the update being accepted will fail, if it will.
	doom string
}

// The ways for an update to fail late. After one marked as stored, Google shows the
// fields of the deploy that failed; a failed health check leaves a dead revision.
const (
	doomed      = "the test fails this update"
	storedMark  = " [stored]"
	healthCheck = "Container Healthcheck failed: "
)

func (m *model) startCloud() {
	m.clock = time.Now()
	server, err := emulator.Start(emulator.Options{
		Dir:        m.t.TempDir(),
		InMemory:   true,
		Latency:    m.latency,
		Now:        func() time.Time { return m.clock },
		FailDeploy: func(string) string { return m.weather.doom },
		Wrap: func(cloud http.Handler) http.Handler {
			m.cloud = cloud
			return http.NotFoundHandler() // every call goes through the model
		},
	})
	check(m.t, err)
	m.t.Cleanup(func() { check(m.t, server.Close()) })
	m.witness = newWitness(m.t, m.platform, server.URL(), server.Secret(), func(r *http.Request) (*http.Response, error) {
		reply := httptest.NewRecorder()
		m.cloud.ServeHTTP(reply, r)
		return reply.Result(), nil
	})
}

// foresee returns the function as it will be once the update in progress has ended.
func (m *model) foresee() sighting { return m.foreseeThrough(m.witness) }

func (m *model) foreseeThrough(w *witness) sighting {
	defer func(now time.Time) { m.clock = now }(m.clock)
	m.clock = m.clock.Add(m.latency)
	return w.look()
}

func (m *model) drawMishap(made call, body []byte) mishap {
	dice, rate := m.weather.dice, m.weather.rate
	options := []mishap{throttled, faulted, replyLost, interrupted, overtaken}
	if made.alters() {
		rate *= 3 // these are few, and where it matters
		options = append(options, conflicted, faultedLate, replyLost, interrupted)
	}
	if made.name == submitBuild || (made.updates() && made.name != "lambda:CreateFunction") {
		options = append(options, failedLate, failedLate, failedLate)
	}
	if m.platform == onLambda && made.sendsCode() && bytes.Contains(body, []byte(`"ZipFile"`)) {
		options = append(options, tooSlow) // after which zips go through the bucket
	}
	if drawn := pick(dice, options...); dice.Float64() < rate && (drawn != interrupted || m.running.verb != developing) {
		return drawn
	}
	return noMishap
}

// serve passes one of fnwatch's calls to the cloud, or not quite.
func (m *model) serve(run *incarnation, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil || run.ended {
		panic(http.ErrAbortHandler)
	}
	defer func() { m.clock = m.clock.Add(callTime) }()
	r.Body = io.NopCloser(bytes.NewReader(body))
	made := call{path: r.URL.Path}
	made.name, made.write = emulator.Operation(r)
	nameRunCall(&made, r)
	mishap := m.drawMishap(made, body)
	m.counts.add("calls")
	if mishap != noMishap {
		m.counts.add("mishap: " + string(mishap))
		m.running.troubled = true
		m.note("    %s: %s", made.name, mishap)
	}

	switch mishap {
	case throttled:
		m.refuse(w, http.StatusTooManyRequests, "TooManyRequestsException", "Rate exceeded")
		return
	case conflicted:
		m.refuse(w, http.StatusConflict, "ResourceConflictException", passingConflicts[len(m.log)%len(passingConflicts)])
		return
	case faulted:
		m.refuse(w, http.StatusInternalServerError, "ServiceException", "Internal error")
		return
	case tooSlow:
		m.refuse(w, http.StatusForbidden, "InvalidSignatureException", "Signature expired")
		return
	case overtaken:
		m.deployForeign()
	case failedLate:
		m.weather.doom = pick(m.weather.dice, "", healthCheck) + doomed + pick(m.weather.dice, "", storedMark)
	}
	reply := httptest.NewRecorder()
	m.cloud.ServeHTTP(reply, r)
	doom := m.weather.doom
	m.weather.doom = ""
	if made.write && reply.Code < http.StatusMultipleChoices {
		m.judgeWrite(made, reply.Body.Bytes(), doom)
	} else if reply.Code >= http.StatusBadRequest && reply.Code != http.StatusNotFound {
		m.note("    %s is refused: %s", made.name, strings.Join(strings.Fields(reply.Body.String()), " "))
	}

	switch mishap {
	case faultedLate:
		m.refuse(w, http.StatusInternalServerError, "ServiceException", "Internal error")
	case interrupted:
		run.interrupt()
		panic(http.ErrAbortHandler)
	case replyLost:
		panic(http.ErrAbortHandler)
	default:
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // fnwatch may have been stopped
	}
}

func (m *model) refuse(w http.ResponseWriter, status int, lambdaCode, message string) {
	if m.platform == onLambda {
		refuse(w, status, lambdaCode, message)
		return
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, status, message)
}

// alters tells a write to the function or its releases from an upload or a build.
func (c call) alters() bool {
	prepares := func(prefix string) bool { return strings.HasPrefix(c.name, prefix) }
	return c.write && !slices.ContainsFunc([]string{"cloudfunctions.functions.sourceCodeSet", "storage.", "s3:", "cloudbuild.", "artifactregistry."}, prepares)
}

// updates reports whether c sets the function's code or settings.
func (c call) updates() bool { return c.sendsCode() || c.name == "lambda:UpdateFunctionConfiguration" }

func (c call) sendsCode() bool {
	switch c.name {
	case "lambda:CreateFunction", "lambda:UpdateFunctionCode", "cloudfunctions.functions.create", "cloudfunctions.functions.update", deployService:
		return true
	}
	return false
}
