# Try it with no account: fnwatch dev --local
functions:
  hello:
    src: hello
    runtime: nodejs22.x
    handler: index.handler
    # role: arn:aws:iam::012345678901:role/hello  # to create it on AWS
    invoke: events/hello.json # dev calls it with this after each deploy
    release: {aliases: [live], keep: 10, on_save: true}

  welcome:
    provider: gcp # on Google, also add gcp: {project: …, region: …}
    src: welcome
    runtime: nodejs22
    handler: welcome
