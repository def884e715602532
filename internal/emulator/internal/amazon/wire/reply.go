package wire

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"

	"github.com/fxamacker/cbor/v2"

	"github.com/fnwatch/fnwatch/internal/emulator/internal/state"
)

// Error is a refusal, as AWS words it.
type Error struct {
	Status  int    `xml:"-"`
	Code    string `xml:"Code"`
	Message string `xml:"Message"`
}

// Errorf returns an error with an HTTP status and an AWS error code.
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// WriteError sends err in the protocol of the service that r called. Any error but an [Error] is
// the server's fault.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	e, ok := errors.AsType[*Error](err)
	if errors.Is(err, state.ErrHeld) {
		e = Errorf(http.StatusLocked, "LockedException", "local cloud: %v", err) // which SDKs do not retry
	} else if !ok {
		e = Errorf(http.StatusInternalServerError, "ServiceException", "local cloud: %v", err)
	}
	if SpeaksCBOR(r) {
		WriteCBOR(w, e.Status, map[string]string{"__type": e.Code, "message": e.Message})
		return
	}
	switch ScopeOf(r).Service {
	case "s3":
		WriteXML(w, e.Status, "Error", e)
	case "sts", "iam", "cloudformation":
		WriteXML(w, e.Status, "ErrorResponse", struct{ Error *Error }{e})
	default:
		// Lambda's errors disagree on the capital, and each client looks for its own.
		w.Header().Set("X-Amzn-ErrorType", e.Code)
		WriteJSON(w, e.Status, map[string]string{"__type": e.Code, "message": e.Message, "Message": e.Message})
	}
}

// WriteJSON sends a reply of Lambda or CloudWatch Logs.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone, or for a 204
}

const cborProtocol = "rpc-v2-cbor"

// SpeaksCBOR reports whether r uses the protocol in which newer SDKs call CloudWatch.
func SpeaksCBOR(r *http.Request) bool { return r.Header.Get("Smithy-Protocol") == cborProtocol }

// WriteCBOR sends a reply in that protocol.
func WriteCBOR(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/cbor")
	w.Header().Set("Smithy-Protocol", cborProtocol)
	w.WriteHeader(status)
	_ = cbor.NewEncoder(w).Encode(body) // as above
}

// WriteXML sends a reply of S3 or STS, whose outer element is root.
func WriteXML(w http.ResponseWriter, status int, root string, body any) {
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).EncodeElement(body, xml.StartElement{Name: xml.Name{Local: root}}) // as above
}
