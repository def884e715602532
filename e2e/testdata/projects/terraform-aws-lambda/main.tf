module "hello" {
  source        = "terraform-aws-modules/lambda/aws"
  function_name = "hello"
  handler       = "index.lambda_handler"
  runtime       = "python3.12"
  timeout       = 60
  source_path   = ["src", { path = "shared", prefix_in_zip = "shared" }]
}
