service: shop
provider:
  name: aws
  runtime: python3.12
  stage: ${opt:stage, 'test'}
  region: ${opt:region, env:REGION, 'eu-west-1'}
  environment:
    TOKEN: MARKER
plugins: [serverless-python-requirements]
custom:
  prefix: ${self:service}-${self:provider.stage}
package:
  patterns: ['!tests/**']
functions:
  orders:
    handler: src/orders/app.handler
    environment: {TOKEN: MARKER}
    layers: [{Ref: SharedLayer}]
  web:
    name: ${self:custom.prefix}-site
    handler: src/web/app.handler
    runtime: nodejs22.x
  billing:
    name: ${self:provider.environment.TOKEN}
    runtime: java21
    package: {artifact: app.jar}
  image:
    image: shop
