package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fnwatch/fnwatch/internal/emulator"
	"github.com/fnwatch/fnwatch/internal/event"
	"github.com/fnwatch/fnwatch/internal/runner"
	"github.com/fnwatch/fnwatch/internal/serve/route"
)

// echo is a cloud whose functions answer with their name and the path that they saw.
type echo struct{ exchanges []Exchange }

func (*echo) Invoke(_ context.Context, t emulator.Target, in runner.Invocation) (string, runner.Result, error) {
	var e struct{ RawPath, Path, Body string }
	err := json.Unmarshal(in.Event, &e)
	in.Log(runner.Line{Text: "called"})
	if e.Body == "throw" {
		return "1", runner.Result{Payload: []byte(`{"errorType": "Error", "errorMessage": "no"}`), Failed: true}, nil
	}
	return "1", runner.Result{Payload: fmt.Appendf(nil, `{"statusCode": 200, "body": "%s %s"}`, t.Name, e.RawPath+e.Path)}, err
}

func (*echo) Forward(t emulator.Target, w http.ResponseWriter, r runner.Request) (emulator.Outcome, error) {
	w.WriteHeader(http.StatusOK)
	fmt.Fprintf(w, "%s %s", t.Name, r.URL.RequestURI())
	return emulator.Outcome{Status: http.StatusOK}, nil
}

func (e *echo) Answered(x Exchange)  { e.exchanges = append(e.exchanges, x) }
func (*echo) Printed(string, string) {}

func start(t *testing.T) (*Server, *echo) {
	cloud := &echo{}
	s, err := Listen("127.0.0.1:0", cloud, cloud)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	function := func(key string, on runner.Cloud, format event.Format, err error, routes ...route.Route) Function {
		return Function{key, routes, format, func(context.Context) (emulator.Target, error) {
			return emulator.Target{ID: runner.ID{Cloud: on, Name: key}}, err
		}}
	}
	s.Route([]Function{
		function("orders", runner.Lambda, event.V2, nil, "ANY /orders/{id}", "GET /rest/special"),
		function("rest", runner.Lambda, event.V1, nil),
		function("my fn", runner.Google, event.V2, nil),
		function("broken", runner.Lambda, event.V2, errors.New("index.ts:1: oops")),
	}, []string{"http://app.test"})
	return s, cloud
}

func send(s *Server, request, body string, header ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	if strings.HasPrefix(target, "/") {
		target = "http://localhost:3000" + target
	}
	r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "text/plain")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	s.ServeHTTP(w, r)
	return w
}

func TestRequestsReachTheirFunctionsOrGetTheGatewaysAnswer(t *testing.T) {
	s, _ := start(t)
	for _, tc := range [][3]string{
		{"GET /orders/7", "", "200 orders /orders/7"},
		{"GET /rest", "", "200 rest /"},
		{"GET /rest/a/b/", "", "200 rest /a/b/"},
		{"GET /rest/special", "", "200 orders /rest/special"},
		{"PUT /my%20fn/a%2Fb?x=1", "", "200 my fn /a%2Fb?x=1"},
		{"GET /orders", "", `404 {"message":"Not Found"}`},
		{"GET /2015-03-31/functions", "", `404 {"message":"Not Found"}`},
		{"GET /broken", "", "502 broken: index.ts:1: oops\n"},
		{"POST /orders/7", "throw", `500 {"message":"Internal Server Error"}`},
		{"POST /rest", "throw", `502 {"message":"Internal server error"}`},
		{"POST /rest", strings.Repeat("x", maxEvent), `413 {"message":"Request Entity Too Large"}`},
	} {
		if w := send(s, tc[0], tc[1]); fmt.Sprint(w.Code, " ", w.Body) != tc[2] {
			t.Errorf("%s gave %d %s, want %s", tc[0], w.Code, w.Body, tc[2])
		}
	}
}

func TestOnlyListedPagesMayCall(t *testing.T) {
	s, cloud := start(t)
	embedded := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image", "Referer"}
	for _, tc := range []struct {
		request string
		header  []string
		status  int
		allowed string
	}{
		{"GET http://rebound.test:3000/rest", nil, 403, ""},
		{"POST /rest", []string{"Origin", "http://other.test"}, 403, ""},
		{"GET /rest", append(embedded, "http://other.test/page"), 403, ""},
		{"GET /rest", append(embedded, "http://app.test/page"), 200, ""},
		{"GET /rest", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}, 200, ""},
		{"POST /rest", []string{"Origin", "http://localhost:3000"}, 200, ""},
		{"OPTIONS /rest", []string{"Origin", "http://app.test", "Access-Control-Request-Method", "PUT"}, 204, "http://app.test"},
		{"GET /broken", []string{"Origin", "http://app.test"}, 502, "http://app.test"},
	} {
		before := len(cloud.exchanges)
		w := send(s, tc.request, "", tc.header...)
		if w.Code != tc.status || w.Header().Get("Access-Control-Allow-Origin") != tc.allowed {
			t.Errorf("%s with %q gave %d and %v", tc.request, tc.header, w.Code, w.Header())
		}
		if tc.status == http.StatusForbidden && len(cloud.exchanges) > before {
			t.Errorf("%s with %q reached a function", tc.request, tc.header)
		}
	}
}

func TestTheLastRequestsCanBeReplayed(t *testing.T) {
	s, cloud := start(t)
	for range maxKept {
		send(s, "GET /orders/1", "")
	}
	send(s, "POST /rest/a?b=c", "throw")
	kept, err := s.Kept(cloud.exchanges[maxKept].ID)
	if _, forgotten := s.Kept(cloud.exchanges[0].ID); err != nil || forgotten == nil {
		t.Fatalf("the newest gave %v, and the oldest %v", err, forgotten)
	}
	s.Replay(t.Context(), kept)
	x := cloud.exchanges[maxKept+1]
	if got := fmt.Sprintln(x.Method, x.Path, x.Status, x.Problem, x.Logs); got != "POST /rest/a?b=c 502 Error: no [called]\n" {
		t.Errorf("the replay was %s", got)
	}
}

func TestATakenAddressIsAnErrorUnlessItIsTheDefault(t *testing.T) {
	var urls []string
	for range 2 {
		s, err := Listen("", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		urls = append(urls, s.URL())
	}
	if _, err := Listen(strings.TrimPrefix(urls[0], "http://"), nil, nil); err == nil || !strings.Contains(err.Error(), "--listen") || urls[0] == urls[1] {
		t.Errorf("got %q and %v", urls, err)
	}
}

func TestHeadClaimsNoLength(t *testing.T) {
	s, _ := start(t)
	if get, head := send(s, "GET /rest", "").Header(), send(s, "HEAD /rest", "").Header(); get.Get("Content-Length") != "6" || head.Get("Content-Length") != "" {
		t.Errorf("GET gave %v, and HEAD %v", get, head)
	}
}

func TestARequestWithNoRouteIsShownSome(t *testing.T) {
	s, cloud := start(t)
	send(s, "GET /", "")
	if got, want := cloud.exchanges[0].Problem, "try /broken/, /my fn/, /rest/, ANY /orders/{id}, GET /rest/special"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}
