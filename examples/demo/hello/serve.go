package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
)

// serve speaks just enough of Lambda's runtime API for the demo to build with no
// download. A real function would use github.com/aws/aws-lambda-go.
func serve(handle func(event) map[string]string) error {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		next, err := http.Get(api + "next")
		if err != nil {
			return err
		}
		var e event
		err = json.NewDecoder(next.Body).Decode(&e)
		next.Body.Close()
		if err != nil {
			return err
		}
		answer, _ := json.Marshal(handle(e))
		sent, err := http.Post(api+next.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", "application/json", bytes.NewReader(answer))
		if err != nil {
			return err
		}
		sent.Body.Close()
	}
}
