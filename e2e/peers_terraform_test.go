//go:build peers

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fnwatch/fnwatch/ui"
)

const (
	ordersHandler = "src/orders/app.py"

	terraformBase = `provider "aws" {}

resource "aws_iam_role" "orders" {
  name               = "orders"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }] })
}
`
	terraformZipsItself = `data "archive_file" "orders" {
  type        = "zip"
  source_dir  = "${path.module}/src/orders"
  output_path = "${path.module}/orders.zip"
}

resource "aws_lambda_function" "orders" {
  function_name    = "shop-orders"
  role             = aws_iam_role.orders.arn
  runtime          = "python3.12"
  handler          = "app.handler"
  memory_size      = 256
  filename         = data.archive_file.orders.output_path
  source_code_hash = data.archive_file.orders.output_base64sha256
  environment {
    variables = { TOKEN = "marker-in-the-state" }
  }
}
`
)

// terraformed is a checkout that Terraform has applied to moto. Its clones share
// the providers that were installed for it, and get a copy of its state.
func (m *moto) terraformed(content files) *project {
	m.t.Helper()
	p := m.project(content)
	p.write("base.tf", terraformBase)
	p.write(ordersHandler, "def handler(event, context):\n    return 'A'\n")

	self, err := os.Executable()
	check(m.t, err)
	bin := m.t.TempDir()
	check(m.t, os.Symlink(self, filepath.Join(bin, "fnwatch")))
	p.putOnPath(bin)
	p.env["TF_DATA_DIR"], p.env["TF_CLI_ARGS"] = m.t.TempDir(), "-no-color"

	p.peer("terraform", "init", "-plugin-dir", peerSetting(m.t, "FNWATCH_TERRAFORM_PLUGINS"))
	p.peer("terraform", "apply", "-auto-approve")
	return p
}

func TestTerraformsFunctionIsAdoptedFromItsStateAndEachSeesTheOtherAsTheManualSays(t *testing.T) {
	m := newMoto(t)
	m.serveDownloads()
	p := m.terraformed(files{"main.tf": terraformZipsItself})
	teammate, theirs := p.clone(), m.function("shop-orders")

	said := p.run(0, "init", "--from", "terraform.tfstate").String()
	contains(t, p.read("fnwatch.yaml"), "src: src/orders", "code_only: true", m.account)
	p.expect(ui.Unchanged, "push")
	m.wrote()

	p.substitute(ordersHandler, "'A'", "'B'")
	said += p.run(0, "push", "-v").String()
	m.wrote("UpdateFunctionCode")
	ours := theirs
	ours.CodeSha256 = p.expect(ui.Built, "build").ZipSHA256
	equal(t, "after the push", m.function("shop-orders"), ours)
	lacks(t, said+p.read("fnwatch.yaml")+p.read(".fnwatch/state.db"), "marker-")

	contains(t, teammate.peer("terraform", "plan"), "No changes.") // though the push is live
	p.expect(ui.Updated, "restore", "shop-orders")
	equal(t, "after the restore", m.function("shop-orders"), theirs)

	p.substitute(ordersHandler, "'B'", "'C'")
	p.expect(ui.Updated, "push")
	teammate.substitute(ordersHandler, "'A'", "'hotfix'")
	contains(t, teammate.peer("terraform", "apply", "-auto-approve"), "0 added, 1 changed, 0 destroyed")
	m.takeWrites()
	contains(t, p.expect(ui.Drifted, "push").Reason, "app.py")
	m.wrote()
}

func TestTerraformPlansAnUpdateOfFnwatchsZipOnlyAfterAnEdit(t *testing.T) {
	m := newMoto(t)
	p := m.terraformed(files{
		"main.tf":      blocks(readPage(t, "../docs/adopting.md"), "hcl")[0],
		"fnwatch.yaml": "functions:\n  shop-orders:\n    src: src/orders\n    code_only: true\n",
	})
	p.expect(ui.Unchanged, "push")
	m.wrote()

	p.touchFile(ordersHandler)
	contains(t, p.peer("terraform", "plan"), "No changes.")
	twin := p.clone()
	contains(t, twin.peer("terraform", "plan"), "No changes.")

	twin.substitute(ordersHandler, "'A'", "'B'")
	contains(t, twin.peer("terraform", "apply", "-auto-approve"),
		"aws_lambda_function.orders will be updated in-place", "Plan: 0 to add, 1 to change, 0 to destroy.")
	m.holdsBuild(twin, "shop-orders")
}

func TestTerraformAppliesToTheLocalCloudAndThenPlansNothing(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	t.Cleanup(func() { clear(c.called) }) // Terraform's calls are not fnwatch's
	p := c.project(files{
		"orders.zip":   string(zipOf(t, source("A"))),
		"api/index.js": handler("B"), "api/package.json": "{}\n",
		"fnwatch.yaml": adopt + "    name: orders\n    code_only: true\n    release: {aliases: [live]}\n",
		"main.tf": blocks(readPage(t, "../docs/aws.md"), "hcl")[0] + `
resource "aws_lambda_layer_version" "tools" {
  layer_name          = "tools"
  filename            = "orders.zip"
  compatible_runtimes = ["nodejs22.x"]
}

resource "aws_lambda_function" "orders" {
  function_name = "orders"
  role          = "` + role + `"
  runtime       = "nodejs22.x"
  handler       = "index.handler"
  filename      = "orders.zip"
  layers        = [aws_lambda_layer_version.tools.arn]
  publish       = true
  tags          = { team = "shop" }
  environment {
    variables = { MODE = "a" }
  }
}

resource "aws_lambda_permission" "bucket" {
  function_name = aws_lambda_function.orders.function_name
  action        = "lambda:InvokeFunction"
  principal     = "s3.amazonaws.com"
  source_arn    = "arn:aws:s3:::uploads"
}
`,
	})
	p.env["TF_DATA_DIR"], p.env["TF_CLI_ARGS"] = t.TempDir(), "-no-color"
	p.peer("terraform", "init", "-plugin-dir", peerSetting(t, "FNWATCH_TERRAFORM_PLUGINS"))
	p.peer("terraform", "apply", "-auto-approve")
	contains(t, p.peer("terraform", "plan"), "No changes.")

	p.expect(ui.Updated, "push")
	equal(t, "live", c.aliases("orders")["live"], "2")
	contains(t, p.peer("terraform", "plan"), "No changes.")
}
