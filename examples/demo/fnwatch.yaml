functions:
  hello:
    src: hello
    build: go
    runtime: provided.al2023
    invoke: events/hello.json # dev calls it with this after each deploy
    release: {aliases: [live], keep: 10, on_save: true}

  welcome:
    provider: gcp
    src: welcome
    runtime: nodejs22
    handler: welcome
