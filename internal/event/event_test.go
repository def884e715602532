package event

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/go-cmp/cmp"

	"github.com/fnwatch/fnwatch/internal/serve/route"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// strictly reads an event into AWS's own type, which must know every field.
func strictly[T any](t *testing.T, payload []byte) (event T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&event); err != nil {
		t.Fatalf("%v in %s", err, payload)
	}
	return event
}

func TestARequestBecomesEitherPayload(t *testing.T) {
	r := must(ParseRequest("post /orders/a%20b?x=1&x=2;3", []byte{0xff}))
	r.Header["X-Tag"], r.Header["Cookie"] = []string{"a", "b"}, []string{"c=1; d=2"}
	routes := []route.Route{route.Default, "POST /orders/{id}"}

	v2 := strictly[events.APIGatewayV2HTTPRequest](t, r.Gateway(V2, routes))
	equal(t, []string{v2.RouteKey, v2.RawPath, v2.RequestContext.HTTP.Method, v2.PathParameters["id"], v2.QueryStringParameters["x"], v2.Headers["x-tag"], v2.Headers["cookie"], v2.Body},
		[]string{"POST /orders/{id}", "/orders/a%20b", "POST", "a b", "1,2;3", "a,b", "", "/w=="})
	equal(t, v2.Cookies, []string{"c=1", "d=2"})
	equal(t, v2.IsBase64Encoded, true)

	v1 := strictly[events.APIGatewayProxyRequest](t, r.Gateway(V1, nil))
	equal(t, []string{v1.Resource, v1.PathParameters["proxy"], v1.QueryStringParameters["x"], v1.Headers["X-Tag"], v1.Headers["Cookie"]},
		[]string{"/{proxy+}", "orders/a b", "2;3", "b", "c=1; d=2"})
	equal(t, v1.MultiValueHeaders["X-Tag"], []string{"a", "b"})
}

func TestWhatARequestLacksIsNullInV1AndAbsentInV2(t *testing.T) {
	r := must(ParseRequest("/", nil))
	for _, field := range []string{`"body":`, `"queryStringParameters":`, `"pathParameters":`} {
		if !bytes.Contains(r.Gateway(V1, nil), []byte(field+"null")) || bytes.Contains(r.Gateway(V2, nil), []byte(field)) {
			t.Errorf("%s in\n%s\n%s", field, r.Gateway(V1, nil), r.Gateway(V2, nil))
		}
	}
}

func TestRepliesAreReadAsTheGatewayReadsThem(t *testing.T) {
	asJSON := http.Header{"Content-Type": {"application/json"}}
	for _, tc := range []struct {
		format  Format
		payload string
		want    Reply
	}{
		{V2, `"hi"`, Reply{200, asJSON, []byte("hi")}},
		{V2, `{"body":1}`, Reply{200, asJSON, []byte(`{"body":1}`)}},
		{V2, `null`, Reply{200, asJSON, []byte("null")}},
		{V2, `{"statusCode":201,"headers":{"n":1,"content-length":9},"cookies":["a=1","b=2"],"body":"/w==","isBase64Encoded":true}`,
			Reply{201, http.Header{"N": {"1"}, "Set-Cookie": {"a=1", "b=2"}, "Content-Type": {"text/plain; charset=utf-8"}}, []byte{0xff}}},
		{V1, `{"statusCode":"404","headers":{"a":"1"},"multiValueHeaders":{"A":["1","2"]},"body":null}`,
			Reply{404, http.Header{"A": {"1", "2"}, "Content-Type": {"application/json"}}, []byte{}}},
		{V2, `{"statusCode":200,"body":{"not":"text"}}`, Failure(V2)},
		{V2, `{"statusCode":0}`, Failure(V2)},
		{V2, `{"statusCode":200,"body":"!","isBase64Encoded":true}`, Failure(V2)},
		{V1, `"hi"`, Failure(V1)},
		{V1, `{"statusCode":200,"cookies":[]}`, Failure(V1)},
	} {
		got, err := ReadReply(tc.format, []byte(tc.payload))
		equal(t, got, tc.want)
		equal(t, err != nil, tc.want.Status >= 500)
	}
}

func TestAStreamOfAWSsOwnLibraryIsRead(t *testing.T) {
	stream := &events.LambdaFunctionURLStreamingResponse{StatusCode: 202, Cookies: []string{"a=1"}, Body: strings.NewReader("\x00body")}
	reply, body, err := ReadStream(stream.ContentType(), stream)
	must(0, err)
	equal(t, reply, Reply{Status: 202, Header: http.Header{"Set-Cookie": {"a=1"}, "Content-Type": {"application/octet-stream"}}})
	equal(t, string(must(io.ReadAll(body))), "\x00body")
}

func TestLambdaEventsCarryTheirData(t *testing.T) {
	const data = `{"id":"7","n":[12345678901234567890]}`
	of := func(kind, data string) []byte {
		return must(ForLambda(kind, Source{Region: "eu-west-1"}, []byte(data))).Payload
	}
	equal(t, strictly[events.SQSEvent](t, of("sqs", data)).Records[0].Body, data)
	equal(t, strictly[events.SNSEvent](t, of("sns", "text")).Records[0].SNS.Message, "text")
	equal(t, string(strictly[events.KinesisEvent](t, of("kinesis", data)).Records[0].Kinesis.Data), data)
	equal(t, string(strictly[events.EventBridgeEvent](t, of("eventbridge", data)).Detail), data)
	stored := strictly[events.S3Event](t, of("s3", `{"key": "a/my cat.jpg"}`)).Records[0].S3.Object
	equal(t, []string{stored.Key, stored.URLDecodedKey}, []string{"a/my+cat.jpg", "a/my cat.jpg"})
	change := strictly[events.DynamoDBEvent](t, of("dynamodb", data)).Records[0].Change
	equal(t, []string{change.Keys["id"].String(), change.NewImage["n"].List()[0].Number()}, []string{"7", "12345678901234567890"})

	for kind, data := range map[string]string{"pubsub": "{}", "dynamodb": "[]", "s3": `{"file": "a"}`, "eventbridge": "{} x"} {
		if _, err := ForLambda(kind, Source{}, []byte(data)); err == nil {
			t.Errorf("%s took %s", kind, data)
		}
	}
}

func TestGoogleEventsCarryTheirData(t *testing.T) {
	for _, tc := range []struct {
		kind, data, want string
		background       bool
	}{
		{"pubsub", "hi", `{"message":{"attributes":{},"data":"aGk="`, false},
		{"pubsub", "hi", `PubsubMessage","attributes":{},"data":"aGk="}`, true},
		{"storage", `{"name": "a.jpg"}`, `"name":"a.jpg"`, false},
		{"firestore", `{"a": {"n": 1, "x": 1.5}}`, `{"a":{"mapValue":{"fields":{"n":{"integerValue":"1"},"x":{"doubleValue":1.5}}}}}`, false},
	} {
		e := must(ForGoogle(tc.kind, Source{Background: tc.background}, []byte(tc.data)))
		if !bytes.Contains(e.Payload, []byte(tc.want)) || strings.Contains(e.Header.Get("Ce-Type"), tc.kind) == tc.background {
			t.Errorf("%s gave %s with %v", tc.kind, e.Payload, e.Header)
		}
	}
}
