package emulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

const googleFunctions = "/v2/projects/local/locations/us-central1/functions"

func TestCallersWithoutTheSecretAreRefused(t *testing.T) {
	c := start(t, emulator.Options{})
	stranger := c.config.Copy()
	stranger.Credentials = credentials.NewStaticCredentialsProvider("AKIAEXAMPLE", "any", "")

	const hint = "fnwatch emulator"
	wantError(t, errorOf(lambda.NewFromConfig(stranger).ListFunctions(t.Context(), nil)), "UnrecognizedClientException", hint)
	wantError(t, errorOf(sts.NewFromConfig(stranger).GetCallerIdentity(t.Context(), nil)), "InvalidClientTokenId", hint)
	wantError(t, errorOf(s3.NewFromConfig(stranger).ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: bucket})), "InvalidAccessKeyId", hint)

	for authorization, want := range map[string]int{"": 401, "Bearer ": 401, "Bearer wrong": 401, "Bearer " + c.server.Secret(): 200} {
		r := must(http.NewRequest(http.MethodGet, c.server.URL()+googleFunctions, nil))
		r.Header.Set("Authorization", authorization)
		status, _ := send(r)
		equal(t, "status for "+authorization, status, want)
	}
}

func TestWebPagesAreRefusedEvenWithTheSecret(t *testing.T) {
	c := start(t, emulator.Options{})
	for name, disguise := range map[string]func(*http.Request){
		"a script":       func(r *http.Request) { r.Header.Set("Origin", "https://example.com") },
		"an image":       func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
		"a rebound name": func(r *http.Request) { r.Host = "example.com" },
	} {
		r := must(http.NewRequest(http.MethodGet, c.server.URL()+googleFunctions, nil))
		r.Header.Set("Authorization", "Bearer "+c.server.Secret())
		disguise(r)
		status, _ := send(r)
		equal(t, "status for "+name, status, http.StatusForbidden)
	}
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0", "4566"} {
		server, err := emulator.Start(emulator.Options{Dir: t.TempDir(), Addr: addr})
		if err == nil {
			server.Close()
			t.Fatalf("it listened on %q", addr)
		}
		contains(t, "the error", err.Error(), "127.0.0.1")
	}
}

func TestCodeDownloadsThroughASignedURLForTenMinutes(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create()
	url := *c.get("api").Code.Location
	if !strings.HasPrefix(url, c.server.URL()+"/") || strings.Contains(url, c.server.Secret()) {
		t.Fatalf("%s is on another host, or gives the secret away", url)
	}
	_, body := fetch(url)
	equal(t, "download", body, string(code("first")))

	_, signature, _ := strings.Cut(url, "?")
	status, _ := fetch(c.server.URL() + "/2015-03-31/functions?" + signature)
	equal(t, "status for another path", status, http.StatusForbidden)

	r := must(http.NewRequest(http.MethodGet, url, nil))
	r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE/20260101/eu-west-1/logs/aws4_request")
	status, _ = send(r)
	equal(t, "status for another service", status, http.StatusForbidden)

	c.advance(11 * time.Minute)
	status, _ = fetch(url)
	equal(t, "status once expired", status, http.StatusForbidden)
}

func TestADownloadURLEndsWithTheLastUseOfItsCode(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create()
	must(c.publish())
	published := *c.get("api").Code.Location
	must(c.upload(code("second")))
	unpublished := *c.get("api").Code.Location
	must(c.upload(code("third")))
	c.get("api") // ends the update, during which the code before it still runs

	_, body := fetch(published)
	equal(t, "the code that a version holds", body, string(code("first")))
	status, body := fetch(unpublished)
	equal(t, "status for code that nothing holds", status, http.StatusNotFound)
	contains(t, "the error", body, "has been replaced")
}

func TestServersOverOneFolderAreOneCloud(t *testing.T) {
	first := start(t, emulator.Options{})
	second := start(t, emulator.Options{Dir: first.dir})
	equal(t, "secret", second.server.Secret(), first.server.Secret())
	first.create()

	var tagging sync.WaitGroup
	for i := range 20 {
		tagging.Go(func() {
			in := &lambda.TagResourceInput{Resource: new(apiARN), Tags: map[string]string{fmt.Sprint(i): "x"}}
			must([]*cloud{first, second}[i%2].TagResource(t.Context(), in))
		})
	}
	tagging.Wait()
	first.server.Close()
	equal(t, "tags that survived", len(second.get("api").Tags), 20)
}

func TestDiskUseStaysFlatOverManySaves(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create()
	const size = 20_000
	for i := range 100 {
		must(c.upload(code(fmt.Sprint(i, strings.Repeat("x", size)))))
	}
	c.get("api")
	if used := c.diskUsage(); used > 2*size {
		t.Errorf("%d bytes are in use for one zip of %d", used, size)
	}
}

func TestCallsAreNamedAndClassified(t *testing.T) {
	calls := make(chan string, 20)
	c := start(t, emulator.Options{Account: "012345678901", Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			name, write := emulator.Operation(r)
			calls <- fmt.Sprint(name, " ", write)
			next.ServeHTTP(w, r)
		})
	}})
	identity := must(sts.NewFromConfig(c.config).GetCallerIdentity(t.Context(), nil))
	equal(t, "account", *identity.Account, "012345678901")
	c.create()
	fetch(*c.get("api").Code.Location)
	must(c.Invoke(t.Context(), &lambda.InvokeInput{FunctionName: api, InvocationType: "DryRun"}))
	must(s3.NewFromConfig(c.config).PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("storage"), Key: new("v1/b")}))
	_, err := cloudwatchlogs.NewFromConfig(c.config).FilterLogEvents(t.Context(), &cloudwatchlogs.FilterLogEventsInput{LogGroupName: api})
	wantError(t, err, notFound, "log group")
	fetch(c.server.URL() + googleFunctions)
	wantError(t, errorOf(c.ListCodeSigningConfigs(t.Context(), nil)), "UnknownOperationException", "does not serve")

	for _, want := range []string{
		"sts:GetCallerIdentity false", "lambda:CreateFunction true", "lambda:GetFunction false", "lambda:DownloadCode false",
		"lambda:Invoke false", "s3:PutObject true", "logs:FilterLogEvents false", "cloudfunctions.functions.list false",
		"lambda:Unknown false",
	} {
		equal(t, "call", <-calls, want)
	}
}

func BenchmarkASaveAmongManyFunctions(b *testing.B) {
	for _, others := range []int{0, 2000} {
		b.Run(fmt.Sprint(others), func(b *testing.B) {
			c := start(b, emulator.Options{})
			c.create()
			for i := range others {
				c.create(func(in *lambda.CreateFunctionInput) { in.FunctionName = new(fmt.Sprint("f", i)) })
			}
			for i := 0; b.Loop(); i++ {
				must(c.upload(code(fmt.Sprint(i))))
				c.get("api")
			}
			b.ReportMetric(float64(c.diskUsage()), "disk-bytes")
		})
	}
}
