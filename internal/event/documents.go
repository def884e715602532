package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// readObject keeps each number's digits as they were written.
func readObject(data []byte, what string) (object, error) {
	var o object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if !json.Valid(data) || decoder.Decode(&o) != nil || o == nil {
		return nil, fmt.Errorf(`the data is %s, so it must be a JSON object, such as {"id": "7"}`, what)
	}
	return o, nil
}

// dynamoDB reports the insertion of an item. Its keys are those attributes that have the usual names.
func dynamoDB(from Source, data []byte) (object, error) {
	item, err := readObject(data, "the new item")
	if err != nil {
		return nil, err
	}
	image, keys := convertFields(item, attributeValue), object{}
	for _, name := range []string{"id", "Id", "pk", "PK", "sk", "SK"} {
		if value, ok := image[name]; ok {
			keys[name] = value
		}
	}
	return records(object{
		"eventID": NewID(), "eventName": "INSERT", "eventVersion": "1.1", "eventSource": "aws:dynamodb", "awsRegion": from.Region,
		"eventSourceARN": from.arn("dynamodb", "table/local/stream/"+now()),
		"dynamodb": object{
			"ApproximateCreationDateTime": time.Now().Unix(), "Keys": keys, "NewImage": image,
			"SequenceNumber": "1", "SizeBytes": len(data), "StreamViewType": "NEW_AND_OLD_IMAGES",
		},
	})
}

// attributeValue writes a JSON value with its type, as DynamoDB does.
func attributeValue(value any) object {
	switch v := value.(type) {
	case string:
		return object{"S": v}
	case json.Number:
		return object{"N": v.String()}
	case bool:
		return object{"BOOL": v}
	case []any:
		return object{"L": convertItems(v, attributeValue)}
	case object:
		return object{"M": convertFields(v, attributeValue)}
	}
	return object{"NULL": true}
}

// firestore reports the creation of a document.
func firestore(_ Source, data []byte) (object, error) {
	fields, err := readObject(data, "the new document")
	return object{"oldValue": object{}, "updateMask": object{}, "value": object{
		"name":   "projects/local/databases/(default)/documents/local/1",
		"fields": convertFields(fields, firestoreValue), "createTime": now(), "updateTime": now(),
	}}, err
}

// firestoreValue writes a JSON value with its type, as Firestore does.
func firestoreValue(value any) object {
	switch v := value.(type) {
	case string:
		return object{"stringValue": v}
	case json.Number:
		if _, err := v.Int64(); err == nil {
			return object{"integerValue": v.String()}
		}
		return object{"doubleValue": v}
	case bool:
		return object{"booleanValue": v}
	case []any:
		return object{"arrayValue": object{"values": convertItems(v, firestoreValue)}}
	case object:
		return object{"mapValue": object{"fields": convertFields(v, firestoreValue)}}
	}
	return object{"nullValue": nil}
}

func convertFields(fields object, convert func(any) object) object {
	converted := object{}
	for name, value := range fields {
		converted[name] = convert(value)
	}
	return converted
}

func convertItems(items []any, convert func(any) object) []object {
	converted := make([]object, len(items))
	for i, value := range items {
		converted[i] = convert(value)
	}
	return converted
}
