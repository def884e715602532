defaults:
  memory: 256
  timeout: 10

functions:
  quote:
    src: services/quote
    runtime: nodejs22.x
    handler: index.handler
    build: {type: node, sourcemap: true}
    env: {NODE_OPTIONS: --enable-source-maps}
    invoke: events/cart.json

  receipt:
    src: services/receipt
    runtime: python3.13
    handler: app.handler
    build: python
    include:
      libs/shoplib: shoplib
      libs/catalog/products.json: shoplib/products.json
    invoke: events/cart.json

  shipping:
    src: services/shipping
    runtime: provided.al2023
    handler: bootstrap
    build: go
    invoke: events/cart.json
