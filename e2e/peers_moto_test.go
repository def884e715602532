//go:build peers

package e2e_test

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

// motoServer is the one moto process, which runs for as long as a test needs it.
// Each test has an account of its own there.
var motoServer struct {
	sync.Mutex // also held for each call, as moto's state has no locks
	process    *exec.Cmd
	url        *url.URL
	users      int
	accounts   int
}

// joinMoto starts moto if need be, and returns its address and a new account.
func joinMoto(t *testing.T) (*url.URL, string) {
	t.Helper()
	s := &motoServer
	s.Lock()
	defer s.Unlock()
	if s.users == 0 {
		s.process, s.url = startMoto(t)
	}
	s.users++
	s.accounts++
	t.Cleanup(func() {
		s.Lock()
		defer s.Unlock()
		if s.users--; s.users == 0 {
			check(t, s.process.Process.Kill())
			_ = s.process.Wait() // it was killed
		}
	})
	return s.url, fmt.Sprint(100000000000 + s.accounts)
}

func startMoto(t *testing.T) (*exec.Cmd, *url.URL) {
	t.Helper()
	process := exec.Command("moto_server", "--host", "127.0.0.1", "--port", "0")
	process.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true"}
	stderr, err := process.StderrPipe()
	check(t, err)
	check(t, process.Start())
	var said strings.Builder
	announcement := regexp.MustCompile(`Running on http://(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := announcement.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return process, &url.URL{Scheme: "http", Host: match[1]}
		}
		fmt.Fprintln(&said, lines.Text())
	}
	t.Fatalf("moto did not start: %v\n%s", process.Wait(), &said)
	return nil, nil
}

// moto is an account on moto, behind a proxy that counts what fnwatch writes.
type moto struct {
	t             *testing.T
	account, role string
	url           string
	env           map[string]string
	backend       http.Handler
	// console is where the aws CLI runs, as another person and as the witness.
	console *project

	mu     sync.Mutex
	writes []string
	sent   int
	zips   map[string][]byte // by CodeSha256; nil until serveDownloads
}

// newMoto also makes the test parallel, once it has its share of the server.
func newMoto(t *testing.T) *moto {
	t.Helper()
	address, account := joinMoto(t)
	t.Parallel()
	m := &moto{t: t, account: account, role: "arn:aws:iam::" + account + ":role/test", backend: httputil.NewSingleHostReverseProxy(address)}
	proxy := httptest.NewServer(m)
	t.Cleanup(proxy.Close)
	m.url = proxy.URL
	m.env = map[string]string{
		"AWS_ENDPOINT_URL": m.url, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing",
		// moto hands out real AWS addresses. A call to one comes here instead, and fails the test.
		"HTTP_PROXY": m.url, "HTTPS_PROXY": m.url, "NO_PROXY": "127.0.0.1",
	}
	m.console = m.project(nil)
	m.aws("iam", "create-role", "--role-name", "test", "--assume-role-policy-document", "{}")
	return m
}

func (m *moto) project(content files) *project { return newProject(m.t, m.env, content) }

func (m *moto) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		m.t.Errorf("%s tried to reach %s", r.UserAgent(), r.Host)
		http.Error(w, "loopback only", http.StatusForbidden)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.URL.Path == "/download" {
		_, _ = w.Write(m.zips[r.URL.Query().Get("hash")])
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the caller has gone
	}
	if agent := r.UserAgent(); !strings.Contains(agent, "aws-cli") && !strings.Contains(agent, "Terraform") && !onlyReads(r, body) {
		name, _ := emulator.Operation(r)
		m.writes = append(m.writes, cmp.Or(strings.TrimPrefix(name, "lambda:"), r.Method+" "+r.URL.Path))
		m.sent += len(body)
	}

	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Set("X-Moto-Account-Id", m.account)
	r.Header.Del("Expect")
	reply := httptest.NewRecorder()
	motoServer.Lock()
	m.backend.ServeHTTP(reply, r)
	motoServer.Unlock()

	answer := reply.Body.Bytes()
	if m.zips != nil {
		m.keepZip(body)
		answer = m.relocate(answer)
	}
	maps.Copy(w.Header(), reply.Header())
	if r.Method != http.MethodHead {
		w.Header().Del("Content-Length")
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(answer)
}

// onlyReads goes by the wire alone, so that a call which nothing here knows counts as a write.
func onlyReads(r *http.Request, body []byte) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead ||
		bytes.HasPrefix(body, []byte("Action=Get")) || bytes.HasPrefix(body, []byte("Action=Describe"))
}

// serveDownloads makes up for moto handing back no code: from now on the proxy
// keeps each function's zip, and gives its own address for it.
func (m *moto) serveDownloads() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.zips = map[string][]byte{}
}

func (m *moto) keepZip(request []byte) {
	var upload struct {
		ZipFile []byte
		Code    struct{ ZipFile []byte }
	}
	if json.Unmarshal(request, &upload) == nil {
		data := append(upload.ZipFile, upload.Code.ZipFile...)
		m.zips[codeSHA256(data)] = data
	}
}

func (m *moto) relocate(reply []byte) []byte {
	var function struct {
		Code          struct{ Location string }
		Configuration struct{ CodeSha256 string }
	}
	if json.Unmarshal(reply, &function) != nil || function.Code.Location == "" {
		return reply
	}
	ours := m.url + "/download?hash=" + url.QueryEscape(function.Configuration.CodeSha256)
	return bytes.Replace(reply, []byte(function.Code.Location), []byte(ours), 1)
}

func codeSHA256(zip []byte) string {
	sum := sha256.Sum256(zip)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// takeWrites returns fnwatch's write calls since the last take, and the bytes that they sent.
func (m *moto) takeWrites() (names []string, sent int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	names, sent = m.writes, m.sent
	m.writes, m.sent = nil, 0
	return names, sent
}

// wrote is takeWrites, when exactly these calls are expected.
func (m *moto) wrote(want ...string) int {
	m.t.Helper()
	got, sent := m.takeWrites()
	if len(want) > 0 { // any deploy may write the record too
		got = slices.DeleteFunc(got, func(name string) bool { return name == "TagResource" })
	}
	equal(m.t, "write calls", got, want)
	return sent
}
