//go:build unix

package emulator_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	handler "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/fnwatch/fnwatch/internal/emulator"
)

// TestMain makes the test binary double as a Go function.
func TestMain(m *testing.M) {
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		handler.Start(goHandler)
	}
	os.Exit(m.Run())
}

type goEvent struct {
	Print, Read, Fail, Dial string
	Env, Hang               bool
	Exit, Bytes             int
}

func goHandler(event goEvent) (string, error) {
	fmt.Print(event.Print)
	if event.Dial != "" {
		defer must(net.Dial("tcp", event.Dial)).Close()
	}
	switch {
	case event.Hang:
		<-time.After(time.Hour)
	case event.Exit != 0:
		os.Exit(event.Exit)
	case event.Fail != "":
		return "", errors.New(event.Fail)
	case event.Env:
		return strings.Join(os.Environ(), " "), nil
	case event.Read != "":
		content, err := os.ReadFile(event.Read)
		return string(content), err
	}
	return strings.Repeat("x", event.Bytes), nil
}

// goCode runs the test binary where it is, which spares each test copying it.
func goCode(note string) []byte {
	return files{"bootstrap": "#!/bin/sh\nexec '" + must(os.Executable()) + "'\n", "note": note}.zip()
}

func running(runtime types.Runtime, zip []byte) edit {
	return func(in *lambda.CreateFunctionInput) { in.Runtime, in.Code.ZipFile = runtime, zip }
}

func bootstrap(zip []byte) edit { return running(types.RuntimeProvidedal2023, zip) }

// call returns the payload, after "Unhandled: " if the function failed, and the end of the log.
func (c *cloud) call(name, event string) (answer, log string) {
	out := must(c.Invoke(c.t.Context(), &lambda.InvokeInput{FunctionName: &name, Payload: []byte(event), LogType: types.LogTypeTail}))
	if out.FunctionError != nil {
		answer = *out.FunctionError + ": "
	}
	return answer + strings.TrimSpace(string(out.Payload)), string(must(base64.StdEncoding.DecodeString(*out.LogResult)))
}

func (c *cloud) answer(name, event string) string {
	answer, _ := c.call(name, event)
	return answer
}

const readNote = `{"Read": "note"}`

func TestAGoBinaryRunsFromItsZip(t *testing.T) {
	c := start(t, emulator.Options{})
	zip := files{"bootstrap": string(must(os.ReadFile(must(os.Executable())))), "note": "hello"}.zip()
	must(s3.NewFromConfig(c.config).PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: api, Body: bytes.NewReader(zip)}))
	c.create(bootstrap(nil), func(in *lambda.CreateFunctionInput) { in.Code.S3Bucket, in.Code.S3Key = bucket, api })

	answer, log := c.call("api", `{"Read": "note", "Print": "no newline"}`)
	equal(t, "answer", answer, `"hello"`)
	contains(t, "log", log, "Version: $LATEST\nno newline\nEND RequestId", "REPORT RequestId")
}

func TestTheVersionAskedForIsTheOneThatRuns(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create(bootstrap(goCode("one")))
	must(c.publish())
	must(c.upload(goCode("two")))
	must(c.publish())
	must(c.upload(goCode("three")))
	must(c.createAlias("live", "1", weights{"2": 0}))
	must(c.createAlias("canary", "1", weights{"2": 1}))
	for name, want := range map[string]string{"api": `"three"`, "api:2": `"two"`, "api:live": `"one"`, "api:canary": `"two"`} {
		equal(t, name, c.answer(name, readNote), want)
	}
	out := must(c.Invoke(t.Context(), &lambda.InvokeInput{FunctionName: api, Qualifier: new("canary")}))
	equal(t, "executed version", *out.ExecutedVersion, "2")
	wantError(t, errorOf(c.Invoke(t.Context(), &lambda.InvokeInput{FunctionName: new("api:missing")})), notFound, "missing")
	wantError(t, errorOf(c.Invoke(t.Context(), &lambda.InvokeInput{FunctionName: api, Payload: []byte("{")})), "InvalidRequestContentException", "json")
}

func TestTheOldCodeRunsDuringAnUpdateAndAfterItFails(t *testing.T) {
	c := start(t, emulator.Options{Latency: time.Second, FailDeploy: func(string) string { return "no" }})
	c.create(bootstrap(goCode("old")))
	c.advance(time.Second)
	must(c.upload(goCode("new")))
	equal(t, "during", c.answer("api", readNote), `"old"`)
	c.advance(time.Second)
	equal(t, "after", c.answer("api", readNote), `"old"`)
}

func TestAFunctionSeesItsOwnEnvironmentAndNotTheHosts(t *testing.T) {
	for _, name := range []string{"AWS_SECRET_ACCESS_KEY", "AWS_PROFILE", "GITHUB_TOKEN", "HOME"} {
		t.Setenv(name, "host-marker")
	}
	c := start(t, emulator.Options{})
	c.create(bootstrap(goCode("")), func(in *lambda.CreateFunctionInput) {
		in.Environment = &types.Environment{Variables: map[string]string{"TABLE": "orders"}}
	})
	env := c.answer("api", `{"Env": true}`)
	contains(t, "environment", env, "TABLE=orders", "AWS_REGION=eu-west-1", "AWS_LAMBDA_FUNCTION_NAME=api")
	if strings.Contains(env, "host-marker") || strings.Contains(env, c.server.Secret()) {
		t.Errorf("the function was given a secret: %s", env)
	}
}

func TestFailuresComeBackAsLambdaReportsThem(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create(bootstrap(goCode("")))
	contains(t, "an error", c.answer("api", `{"Fail": "no stock"}`), "Unhandled", `"errorMessage":"no stock"`)
	contains(t, "an exit", c.answer("api", `{"Exit": 7}`), "Unhandled", "Runtime.ExitError", "exit status 7")
	contains(t, "a huge answer", c.answer("api", `{"Bytes": 6300000}`), "Unhandled", "Function.ResponseSizeTooLarge")
	must(c.configure(change{Timeout: new(int32(1))}))
	contains(t, "a timeout", c.answer("api", `{"Hang": true}`), "Unhandled", "Sandbox.Timedout", "after 1.00 seconds")
}

func TestWhatCannotRunHereSaysWhy(t *testing.T) {
	var foreign bytes.Buffer
	must(0, binary.Write(&foreign, binary.LittleEndian, elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(elf.EM_VAX), Version: 1,
	}))
	t.Setenv("PATH", t.TempDir())
	for want, function := range map[string]edit{
		"built for linux/EM_VAX":  bootstrap(files{"bootstrap": foreign.String()}.zip()),
		"no bootstrap":            bootstrap(code("x")),
		"check its #! line":       bootstrap(files{"bootstrap": "#!/bin/sh\r\n"}.zip()),
		`unpack \"../bootstrap\"`: bootstrap(files{"../bootstrap": "x"}.zip()),
		"install Node.js":         running(types.RuntimeNodejs22x, code("x")),
		"install Python":          running(types.RuntimePython312, code("x")),
		"cannot run java21":       running(types.RuntimeJava21, code("x")),
	} {
		c := start(t, emulator.Options{})
		c.create(function)
		contains(t, "answer", c.answer("api", ""), "Unhandled", want)
	}
}

func TestABootstrapCanComeFromALayerThatWasDeleted(t *testing.T) {
	c := start(t, emulator.Options{})
	broken, working := c.publishLayer("broken", files{"bootstrap": "x"}.zip()), c.publishLayer("runtime", goCode(""))
	c.create(bootstrap(files{"note": "mine"}.zip()), func(in *lambda.CreateFunctionInput) {
		in.Layers = []string{*broken.LayerVersionArn, *working.LayerVersionArn}
	})
	must(c.DeleteLayerVersion(t.Context(), &lambda.DeleteLayerVersionInput{LayerName: working.LayerArn, VersionNumber: &working.Version}))
	equal(t, "answer", c.answer("api", readNote), `"mine"`)
}

func TestLogsArePagedInOrderAndFilteredByTime(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create(bootstrap(goCode("")))
	c.call("api", `{"Print": "one\ntwo\n"}`)
	c.advance(time.Hour)
	c.call("api", `{"Print": "three\n"}`)

	printed := func(in cloudwatchlogs.FilterLogEventsInput) (lines []string) {
		in.LogGroupName, in.Limit = new("/aws/lambda/api"), new(int32(2))
		for pages := cloudwatchlogs.NewFilterLogEventsPaginator(cloudwatchlogs.NewFromConfig(c.config), &in); pages.HasMorePages(); {
			for _, event := range must(pages.NextPage(t.Context())).Events {
				contains(t, "stream", *event.LogStreamName, "/[$LATEST]")
				lines = append(lines, strings.Fields(*event.Message)[0])
			}
		}
		return lines
	}
	equal(t, "all", printed(cloudwatchlogs.FilterLogEventsInput{}), strings.Fields("START one two END REPORT START three END REPORT"))
	recent := cloudwatchlogs.FilterLogEventsInput{StartTime: new(time.Now().Add(time.Minute).UnixMilli()), StartFromHead: new(false)}
	equal(t, "recent, newest first", printed(recent), strings.Fields("REPORT END three START"))
}

func TestAFunctionEndsWithItsCallerOrItsServer(t *testing.T) {
	c := start(t, emulator.Options{})
	c.create(bootstrap(goCode("")), func(in *lambda.CreateFunctionInput) { in.Timeout = new(int32(900)) })
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	event := fmt.Appendf(nil, `{"Dial": %q, "Hang": true}`, listener.Addr())
	endsAfter := func(stop func()) {
		function := must(listener.Accept())
		defer function.Close()
		stop()
		must(0, function.SetReadDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(function); err != nil {
			t.Errorf("the function is still running: %v", err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = c.Invoke(ctx, &lambda.InvokeInput{FunctionName: api, Payload: event}) }()
	endsAfter(cancel)

	accepted := must(c.Invoke(t.Context(), &lambda.InvokeInput{FunctionName: api, Payload: event, InvocationType: types.InvocationTypeEvent}))
	equal(t, "status of an event", accepted.StatusCode, 202)
	endsAfter(func() { c.server.Close() })
}
