package google_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "google.golang.org/api/cloudfunctions/v1"
	logging "google.golang.org/api/logging/v2"
)

func (c *cloud) call(data string) *v1.CallFunctionResponse {
	return must(c.v1.Projects.Locations.Functions.Call(apiFunction, &v1.CallFunctionRequest{Data: data}).Do())
}

// logs reads in pages of two, and gives each entry's severity and payload.
func (c *cloud) logs(filter, order string) (lines []string) {
	request := &logging.ListLogEntriesRequest{ResourceNames: []string{"projects/demo"}, Filter: filter, OrderBy: order, PageSize: 2}
	must(0, c.logging.Entries.List(request).Pages(c.t.Context(), func(page *logging.ListLogEntriesResponse) error {
		for _, entry := range page.Entries {
			lines = append(lines, strings.TrimSpace(entry.Severity+" "+entry.TextPayload+string(entry.JsonPayload)))
		}
		return nil
	}))
	return lines
}

const goHandler = `package api

import ("fmt"; "io"; "net/http"; "os")

func Handle(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch string(body) {
	case "hang":
		<-r.Context().Done()
	case "crash":
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(1)
	}
	fmt.Println("plain")
	fmt.Println(` + "`" + `{"severity":"warning","message":"lifted"}` + "`" + `)
	fmt.Println(` + "`" + `{"message":"kept","order":7}` + "`" + `)
	fmt.Fprintf(w, "%s %s %s [%s%s]", r.URL, body, os.Getenv("GREETING"), os.Getenv("CLOUDSDK_AUTH_ACCESS_TOKEN"), r.Header.Get("Authorization"))
}`

func TestGoFunctionRunsWithItsEnvironmentAndTimeoutAndNoCredentials(t *testing.T) {
	t.Setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", "the host's")
	c := newCloud(t)
	fn := c.newGen1(zipOf("go.mod", "module example.com/api\n\ngo 1.22\n", "api.go", goHandler))
	fn.Runtime, fn.EntryPoint, fn.EnvironmentVariables = "go122", "Handle", map[string]string{"GREETING": "hello"}
	c.finishV1(c.createGen1(fn))

	_, body := c.send(http.MethodPost, c.gen1().HttpsTrigger.Url+"/a?b=c", []byte("in"), "Authorization", "Bearer secret")
	equal(t, "response", body, "/a?b=c in hello []")
	equal(t, "logs", c.logs(`resource.type="cloud_function" resource.labels.function_name=("x" OR "api") logName:"cloud-functions"`, ""), []string{
		"DEBUG Function execution started", "plain", "WARNING lifted", `{"message":"kept","order":7}`,
		"DEBUG Function execution took 0 ms, finished with status code: 200",
	})

	c.pass(time.Second)
	contains(t, c.call("crash").Error, "out of luck")
	equal(t, "later logs, newest first", c.logs(`timestamp>="`+c.now().Format(time.RFC3339)+`" AND severity<ERROR`, "timestamp desc"),
		[]string{"DEBUG Function execution took 0 ms, finished with status code: 500", "out of luck", "DEBUG Function execution started"})

	c.finishV1(c.patchGen1("timeout", &v1.CloudFunction{Timeout: "0.1s"}))
	contains(t, c.call("hang").Error, "its timeout is 100ms")
}

func TestMissingFrameworkSaysHowToGetIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	c := newCloud(t)
	fn := c.newGen2(zipOf("main.py", "", "requirements.txt", ""))
	fn.BuildConfig.Runtime = "python312"
	c.finishV2(c.createGen2(fn))
	status, body := c.send(http.MethodGet, c.gen2().ServiceConfig.Uri, nil)
	equal(t, "status", status, http.StatusNotImplemented)
	contains(t, body, "pip install functions-framework")
}
