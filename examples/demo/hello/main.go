// Command hello is a Lambda function. Change the greeting, save, and watch the panel.
package main

import "log"

type event struct {
	Name string `json:"name"`
}

func handle(e event) map[string]string {
	log.Println("greeting", e.Name)
	return map[string]string{"message": "Hello, " + e.Name + "!"}
}

func main() { log.Fatal(serve(handle)) }
