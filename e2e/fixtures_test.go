package e2e_test

import "fmt"

// adopt is the smallest config: it takes over the code of a function that exists.
const adopt = "functions:\n  api:\n    src: api\n"

// lambdaConfig can create api. More of its keys, indented, may follow it.
const lambdaConfig = "watch: {debounce: 20ms}\n" + adopt + "    runtime: nodejs22.x\n    handler: index.handler\n    role: " + role + "\n"

// googleConfig is lambdaConfig for a Google function.
func googleConfig(generation int) string {
	return "watch: {debounce: 20ms}\ngcp: {project: local, region: us-central1}\n" + adopt +
		fmt.Sprintf("    runtime: nodejs22\n    handler: handler\n    generation: %s\n", [...]string{onGen1: "1", onGen2: "2", onRun: "run"}[generation])
}

// handler is source that both clouds accept, and that differs with its answer.
func handler(answer string) string {
	return fmt.Sprintf("exports.handler = async () => %q;\n", answer)
}

// source is a whole package around a handler.
func source(answer string) files {
	return files{"index.js": handler(answer), "package.json": "{}\n"}
}

// api is a project whose function answers "A".
func api(config string) files {
	return files{"fnwatch.yaml": config, "api/index.js": handler("A"), "api/package.json": "{}\n"}
}

// answer edits api's handler.
func (p *project) answer(answer string) { p.write("api/index.js", handler(answer)) }
