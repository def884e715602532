aws: {region: eu-west-1, profile: dev, account: 012345678901, bucket: my-artifacts}
gcp: {project: shop-dev, region: europe-west1, bucket: my-sources}
watch: {debounce: 250ms, poll: true}
on_drift: overwrite
defaults: {memory: 256, architecture: arm64, ingress: internal_only}
stages:
  prod: {protected: true, aws: {profile: prod}}
functions:
  thumbs:
    provider: gcp
    src: services/thumbs
    code_only: true
    memory: 512Mi
    generation: 2
    trigger: {bucket: uploads, retry: true}
    public: true
    object: thumbs.zip
    service_account: thumbs@shop-dev.iam.gserviceaccount.com
    min_instances: 0
    max_instances: 5
    concurrency: 8
    cpu: 0.5
    build_env: {MODE: fast}
    secrets: {DB: "db-password:latest"}
  api:
    name: shop-api-${STAGE:-dev}
    region: eu-central-1
    src: services/api
    build:
      type: node
      entry: [src/main.ts, src/worker.ts]
      format: esm
      target: node22
      minify: true
      sourcemap: true
      external: [sharp]
      loader: {.sql: text, png: file, .md: null}
      define: {DEBUG: false}
      conditions: source
      alias: {old: ./new.ts}
      banner: // ${kept}
      tsconfig: tsconfig.build.json
    check: load
    include: {libs/shared: lib/shared}
    inputs: [proto]
    exclude: ['*.test.ts', docs/drafts]
    executable: [bin/*]
    dependency_layer: true
    invoke: events/order é.json
    runtime: nodejs22.x
    handler: index.handler
    role: arn:aws:iam::012345678901:role/api
    timeout: 30
    description: Orders API
    env: {TABLE: orders, OLD: null}
    layers: []
    vpc: {subnets: [subnet-1, subnet-2], security_groups: [sg-1]}
    dead_letter: ""
    tracing: pass_through
    ephemeral_storage: 1024
    file_system: {arn: "arn:fs", mount: /mnt/data}
    release: {aliases: [live], keep: 10, on_save: true}
