// Package lambdaloop speaks just enough of Lambda's runtime API for the example
// to need no download. Real functions use github.com/aws/aws-lambda-go.
package lambdaloop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
)

// Start answers invocations with handler until Lambda ends the process.
func Start[In, Out any](handler func(In) (Out, error)) {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		if err := serve(api, handler); err != nil {
			log.Fatal(err)
		}
	}
}

func serve[In, Out any](api string, handler func(In) (Out, error)) error {
	next, err := http.Get(api + "next")
	if err != nil {
		return err
	}
	defer next.Body.Close()
	if next.StatusCode != http.StatusOK {
		return fmt.Errorf("waiting for an invocation: %s", next.Status)
	}
	invocation := api + next.Header.Get("Lambda-Runtime-Aws-Request-Id")

	var event In
	var answer Out
	if err = json.NewDecoder(next.Body).Decode(&event); err == nil {
		answer, err = handler(event)
	}
	if err != nil {
		return post(invocation+"/error", map[string]string{"errorType": "Error", "errorMessage": err.Error()})
	}
	return post(invocation+"/response", answer)
}

func post(url string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	return response.Body.Close()
}
