// Command hello is a Lambda function. Change the greeting, save, and watch the panel.
package main

import (
	"cmp"
	"log"
)

type event struct {
	Name string `json:"name"`
	// Query is set by a request such as /hello/?name=Ann.
	Query map[string]string `json:"queryStringParameters"`
}

func handle(e event) map[string]string {
	name := cmp.Or(e.Name, e.Query["name"], "world")
	log.Println("greeting", name)
	return map[string]string{"message": "Hello, " + name + "!"}
}

func main() { log.Fatal(serve(handle)) }
