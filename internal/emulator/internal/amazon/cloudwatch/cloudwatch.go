// Package cloudwatch emulates CloudWatch's metrics of Lambda, which it counts from real calls, and
// alarms, which are set by hand.
package cloudwatch

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/amazon/wire"
)

const maxRequest = 1 << 20

// region is CloudWatch in one region.
type region struct {
	*wire.Cloud
	name string
}

// Operation returns the name of the call that r makes, and whether it is a write.
func Operation(r *http.Request) (name string, write bool) {
	_, name, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	if wire.SpeaksCBOR(r) {
		name = path.Base(r.URL.Path)
	}
	return name, !strings.HasPrefix(name, "Get") && !strings.HasPrefix(name, "Describe")
}

// Serve answers a request in CBOR or JSON, or returns the error to send.
func Serve(cloud *wire.Cloud, w http.ResponseWriter, r *http.Request) error {
	in := region{cloud, wire.ScopeOf(r).Region}
	name, _ := Operation(r)
	switch name {
	case "GetMetricData":
		return serve(w, r, in.getMetricData)
	case "DescribeAlarms":
		return serve(w, r, in.describeAlarms)
	case "PutMetricAlarm":
		return serve(w, r, in.putAlarm)
	case "SetAlarmState":
		return serve(w, r, in.setAlarmState)
	case "DeleteAlarms":
		return serve(w, r, in.deleteAlarms)
	}
	return wire.Unsupported(r, name)
}

func serve[In, Out any](w http.ResponseWriter, r *http.Request, operation func(In) (Out, error)) error {
	var in In
	var err error
	body, write := http.MaxBytesReader(w, r.Body, maxRequest), wire.WriteJSON
	if wire.SpeaksCBOR(r) {
		write, err = wire.WriteCBOR, cbor.NewDecoder(body).Decode(&in)
	} else {
		err = json.NewDecoder(body).Decode(&in)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return invalid("The request is not valid: %v", err)
	}
	out, err := operation(in)
	if err == nil {
		write(w, http.StatusOK, out)
	}
	return err
}

// epoch is a time in seconds since 1970, as both protocols give it.
type epoch float64

func epochOf(t time.Time) epoch { return epoch(t.UnixMilli()) / 1000 }

// MarshalCBOR adds the tag that marks a number as a time.
func (e epoch) MarshalCBOR() ([]byte, error) {
	return cbor.Marshal(cbor.Tag{Number: 1, Content: float64(e)})
}

func invalid(format string, args ...any) error {
	return wire.Errorf(http.StatusBadRequest, "InvalidParameterValueException", format, args...)
}
