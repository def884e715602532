package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fnwatch/fnwatch/ui"
)

// demo is a checkout of the project that make demo opens, which needs only Go.
func demo(t *testing.T) *project {
	p := newProject(t, nil, nil)
	check(t, os.CopyFS(p.dir, os.DirFS("../examples/demo")))
	return p
}

func TestInTheDemoASaveEndsWithTheNewVersionAliasAndResponse(t *testing.T) {
	t.Parallel()
	p := demo(t)
	s := p.start("dev", "--local")
	s.await("the first response", func(e event) bool { return strings.Contains(e.Body, "Hello, world!") })

	p.write("hello/main.go", strings.Replace(p.read("hello/main.go"), `"Hello, "`, `"Welcome, "`, 1))
	equal(t, "live", s.result(ui.Updated).Aliases["live"].Targets, []ui.Target{{Version: "2", Percent: 100}})
	response := s.await("the response", func(e event) bool { return e.Event == "response" })
	equal(t, "response", []string{response.Version, response.Body}, []string{"2", `{"message":"Welcome, world!"}`})

	// As PowerShell and Notepad save it.
	p.write("event.json", "\ufeff{\r\n  \"name\": \"\\u001b[2Jterminal\"\r\n}\r\n")
	contains(t, p.run(0, "invoke", "hello", "--local", "--data", "@event.json", "--alias", "1").stdout, "Hello, ")
	logs := p.run(0, "logs", "hello", "--local").stdout
	contains(t, logs, "greeting world", "[2Jterminal")
	lacks(t, logs, "\x1b")

	contains(t, p.run(1, "invoke", "hello", "--local", "--data", `{"name": 7}`).stdout, "Runtime.ExitError")
	contains(t, p.run(1, "invoke", "hello", "--local", "--alias", "nowhere").stderr, "no alias")
}

func TestAnInvocationIsNeverRetried(t *testing.T) {
	c, p := released(t, lambdaConfig, "A")
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		return strings.HasSuffix(made.path, "/invocations") && refuse(w, 500, "ServiceException", "oops")
	})
	contains(t, p.run(1, "invoke", "api").stderr, "oops")
	equal(t, "calls: the account, the function, one invocation", len(c.take()), 3)
}

func TestFollowingLogsLosesNoLateEventAndRepeatsNone(t *testing.T) {
	c, p := released(t, lambdaConfig, "A")
	type entry struct {
		ID        string `json:"eventId"`
		Message   string `json:"message"`
		Timestamp int64  `json:"timestamp"`
	}
	var mu sync.Mutex
	var arrived []entry
	arrive := func(message string, age time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		arrived = append(arrived, entry{fmt.Sprint(len(arrived)), message, time.Now().Add(-age).UnixMilli()})
	}
	c.inject(func(made call, w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		if made.name != "logs:FilterLogEvents" {
			return false
		}
		if c.count(made.name) == 2 {
			return refuse(w, 400, "AccessDeniedException", "a hiccup")
		}
		var query struct{ StartTime int64 }
		_ = json.NewDecoder(r.Body).Decode(&query)
		var events []entry
		for _, e := range locked(&mu, &arrived) {
			if e.Timestamp >= query.StartTime {
				events = append(events, e)
			}
		}
		return json.NewEncoder(w).Encode(map[string][]entry{"events": events}) == nil
	})

	arrive("too old", time.Hour)
	arrive("twin", 0)
	arrive("twin", 0)
	s := p.start("logs", "-f")
	s.await("the first entries", func(e event) bool { return e.Message == "twin" })
	arrive("five minutes late", 5*time.Minute)
	arrive("newest", 0)
	s.await("the newest entry", func(e event) bool { return e.Message == "newest" })
	for message, want := range map[string]int{"too old": 0, "twin": 2, "five minutes late": 1} {
		equal(t, message, strings.Count(s.output(), message), want)
	}
	equal(t, "exit code", s.interrupt(), 130)
}

func TestARawResponseIsWrittenByteForByte(t *testing.T) {
	const body = "\xff\xfe\x00\r\n\x1b"
	c, p := released(t, lambdaConfig)
	p.expect(ui.Created, "push")
	c.inject(func(made call, w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		invoked := strings.HasSuffix(made.path, "/invocations")
		if invoked {
			fmt.Fprint(w, body)
		}
		return invoked
	})
	equal(t, "output", p.run(0, "invoke", "api", "--raw").stdout, body)
	lacks(t, p.run(0, "invoke", "api").stdout, "\x1b")
	p.run(2, "invoke", "api", "--raw", "--json")
}
