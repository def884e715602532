package event

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// HTTP is the kind that both clouds have. Its event is made from a [Request].
const HTTP = "http"

// Source is where an event claims to come from.
type Source struct {
	Region string
	// Background asks for Google's generation 1 form, which has no CloudEvent around it.
	Background bool
}

// Event is a payload, with the headers that a CloudEvent carries its attributes in.
type Event struct {
	Payload []byte
	Header  http.Header
}

// A wrapper makes the event that delivers data.
type wrapper func(from Source, data []byte) (object, error)

var lambdaKinds = map[string]wrapper{
	"sqs": sqs, "sns": sns, "s3": s3, "eventbridge": eventBridge, "dynamodb": dynamoDB, "kinesis": kinesis,
}

var googleKinds = map[string]struct {
	wrap              wrapper
	eventType, source string
}{
	"pubsub":    {pubSub, "google.cloud.pubsub.topic.v1.messagePublished", "//pubsub.googleapis.com/projects/local/topics/local"},
	"storage":   {storage, "google.cloud.storage.object.v1.finalized", "//storage.googleapis.com/projects/_/buckets/local"},
	"firestore": {firestore, "google.cloud.firestore.document.v1.written", "//firestore.googleapis.com/projects/local/databases/(default)"},
}

// Kinds lists the kinds of event, for both clouds.
func Kinds() []string {
	return append(KindsFor(false), KindsFor(true)[1:]...)
}

// KindsFor lists the kinds of event that a Google function, or else a Lambda function, can get.
func KindsFor(google bool) []string {
	if google {
		return append([]string{HTTP}, slices.Sorted(maps.Keys(googleKinds))...)
	}
	return append([]string{HTTP}, slices.Sorted(maps.Keys(lambdaKinds))...)
}

// ForLambda wraps data in an event of the named AWS service.
func ForLambda(kind string, from Source, data []byte) (Event, error) {
	wrap, ok := lambdaKinds[kind]
	if !ok {
		return Event{}, unknownKind(kind, "Lambda", KindsFor(false))
	}
	event, err := wrap(from, data)
	return Event{Payload: encode(event)}, err
}

// ForGoogle wraps data in an event of the named Google service.
func ForGoogle(kind string, from Source, data []byte) (Event, error) {
	k, ok := googleKinds[kind]
	if !ok {
		return Event{}, unknownKind(kind, "Google", KindsFor(true))
	}
	event, err := k.wrap(from, data)
	if from.Background {
		return Event{Payload: encode(event)}, err
	}
	return Event{encode(event), http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {NewID()}, "Ce-Time": {now()},
		"Ce-Type": {k.eventType}, "Ce-Source": {k.source},
	}}, err
}

func unknownKind(kind, cloud string, kinds []string) error {
	return fmt.Errorf("a %s function has no %q event; use one of %s", cloud, kind, strings.Join(kinds, ", "))
}

func now() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

func (s Source) arn(service, resource string) string {
	return strings.Join([]string{"arn:aws", service, s.Region, account, resource}, ":")
}

func records(record object) (object, error) { return object{"Records": []object{record}}, nil }

func sqs(from Source, data []byte) (object, error) {
	sent := strconv.FormatInt(time.Now().UnixMilli(), 10)
	return records(object{
		"messageId": NewID(), "receiptHandle": NewID(), "body": string(data), "md5OfBody": fmt.Sprintf("%x", md5.Sum(data)),
		"attributes":        object{"ApproximateReceiveCount": "1", "SentTimestamp": sent, "SenderId": account, "ApproximateFirstReceiveTimestamp": sent},
		"messageAttributes": object{}, "eventSource": "aws:sqs", "eventSourceARN": from.arn("sqs", "local"), "awsRegion": from.Region,
	})
}

func sns(from Source, data []byte) (object, error) {
	return records(object{
		"EventSource": "aws:sns", "EventVersion": "1.0", "EventSubscriptionArn": from.arn("sns", "local:"+NewID()),
		"Sns": object{
			"Type": "Notification", "MessageId": NewID(), "TopicArn": from.arn("sns", "local"), "Subject": nil, "Message": string(data),
			"Timestamp": now(), "SignatureVersion": "1", "Signature": "", "SigningCertUrl": "", "UnsubscribeUrl": "", "MessageAttributes": object{},
		},
	})
}

func kinesis(from Source, data []byte) (object, error) {
	return records(object{
		"kinesis": object{
			"kinesisSchemaVersion": "1.0", "partitionKey": "1", "sequenceNumber": "1", "data": data,
			"approximateArrivalTimestamp": float64(time.Now().UnixMilli()) / 1000,
		},
		"eventSource": "aws:kinesis", "eventVersion": "1.0", "eventID": "shardId-000000000000:1", "eventName": "aws:kinesis:record",
		"invokeIdentityArn": "arn:aws:iam::" + account + ":role/local", "awsRegion": from.Region, "eventSourceARN": from.arn("kinesis", "stream/local"),
	})
}

func eventBridge(from Source, data []byte) (object, error) {
	detail, err := readObject(data, "the event's detail")
	return object{
		"version": "0", "id": NewID(), "detail-type": "local", "source": "fnwatch", "account": account,
		"time": time.Now().UTC().Format(time.RFC3339), "region": from.Region, "resources": []string{}, "detail": detail,
	}, err
}

func pubSub(from Source, data []byte) (object, error) {
	message := object{"data": data, "attributes": object{}}
	if from.Background {
		message["@type"] = "type.googleapis.com/google.pubsub.v1.PubsubMessage"
		return message, nil
	}
	message["messageId"], message["publishTime"] = strconv.FormatInt(time.Now().UnixMicro(), 10), now()
	return object{"message": message, "subscription": "projects/local/subscriptions/local"}, nil
}

// storedObject is what the data of an s3 or storage event can say. Google's word for Key is Name.
type storedObject struct {
	Bucket, Key, Name, ContentType string
	Size                           int64
}

func readStoredObject(data []byte) (storedObject, error) {
	var o storedObject
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return o, fmt.Errorf(`the data must name an object, as in {"bucket": "uploads", "key": "cat.jpg", "size": 1024}: %w`, err)
	}
	o.Bucket, o.Key = cmp.Or(o.Bucket, "local"), cmp.Or(o.Key, o.Name, "object")
	return o, nil
}

func s3(from Source, data []byte) (object, error) {
	o, err := readStoredObject(data)
	if err != nil {
		return nil, err
	}
	// S3 encodes a key as a form does, but for its slashes.
	key := strings.ReplaceAll(url.QueryEscape(o.Key), "%2F", "/")
	return records(object{
		"eventVersion": "2.1", "eventSource": "aws:s3", "awsRegion": from.Region, "eventTime": now(), "eventName": "ObjectCreated:Put",
		"userIdentity": object{"principalId": account}, "requestParameters": object{"sourceIPAddress": "127.0.0.1"},
		"responseElements": object{"x-amz-request-id": NewID()},
		"s3": object{
			"s3SchemaVersion": "1.0", "configurationId": "local",
			"bucket": object{"name": o.Bucket, "arn": "arn:aws:s3:::" + o.Bucket, "ownerIdentity": object{"principalId": account}},
			"object": object{"key": key, "size": o.Size, "eTag": fmt.Sprintf("%x", md5.Sum(data)), "sequencer": "1"},
		},
	})
}

func storage(_ Source, data []byte) (object, error) {
	o, err := readStoredObject(data)
	return object{
		"kind": "storage#object", "id": o.Bucket + "/" + o.Key + "/1", "bucket": o.Bucket, "name": o.Key, "generation": "1", "metageneration": "1",
		"contentType": cmp.Or(o.ContentType, "application/octet-stream"), "size": strconv.FormatInt(o.Size, 10),
		"storageClass": "STANDARD", "timeCreated": now(), "updated": now(),
	}, err
}
