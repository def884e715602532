// Run is `make test-cloud`. It runs the providers' conformance suite and the five promises
// against a real AWS account or Google project, removes what they made, and writes a report.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/fnwatch/fnwatch/internal/cloudtest"
	"github.com/fnwatch/fnwatch/internal/proc"
)

const usage = `name one cloud, in either of these ways:
  make test-cloud ARGS="-account 123456789012 -region eu-west-1 -role arn:aws:iam::123456789012:role/NAME"
  make test-cloud ARGS="-project my-project -region europe-west1"
to delete what a killed run has left, add -clean PREFIX`

const notice = `This will create up to 80 small functions in %s, region %s,
all named %s*. It deploys to each a few times and calls some of them, which
the cloud may bill. Then it deletes every function with that prefix. It changes nothing that is there now.
`

const googleNotice = `As gcloud does, it creates the bucket run-sources-PROJECT-REGION and the repository
cloud-run-source-deploy if they are missing. It deletes its zips from the bucket. The bucket, the
repository, the images in it, the logs, Google's own gcf-* buckets and whatever Cloud Build stored will remain.
`

type options struct {
	cloudtest.Target
	yes          bool
	skip, report string
}

func main() {
	var o options
	flag.StringVar(&o.Account, "account", "", "the AWS account's `id`; credentials of any other are refused")
	flag.StringVar(&o.Role, "role", "", "the `ARN` of an execution role for the Lambda functions; it needs no rights")
	flag.StringVar(&o.Project, "project", "", "the Google project's `id`")
	flag.StringVar(&o.Region, "region", "", "the `region` to use")
	flag.BoolVar(&o.yes, "yes", false, "go ahead without asking")
	flag.StringVar(&o.skip, "skip", "", "leave out the tests that match this `pattern`, as go test does")
	flag.StringVar(&o.report, "report", "cloud-report.txt", "the `file` to write the report to")
	flag.StringVar(&o.Prefix, "clean", "", "only delete what a run with this `prefix` left behind when it was killed")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "test-cloud:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	onAWS := o.Account != "" && (o.Role != "" || o.Prefix != "") && o.Project == ""
	onGoogle := o.Project != "" && o.Account == ""
	if o.Region == "" || onAWS == onGoogle || flag.NArg() > 0 {
		return errors.New(usage)
	}
	if o.Prefix != "" {
		return clean(o.Target)
	}
	o.Prefix = prefixStart + strings.ToLower(rand.Text()[:prefixRandom]) + "-"
	cloud := "-account " + o.Account
	if onGoogle {
		cloud = "-project " + o.Project
		fmt.Printf(notice+googleNotice, "the Google project "+o.Project, o.Region, o.Prefix)
	} else {
		fmt.Printf(notice, "the AWS account "+o.Account, o.Region, o.Prefix)
	}
	if !o.yes && !agreed() {
		return errors.New("nothing was created")
	}
	// Nothing is created unless it can be found again, and the report can be written.
	if _, err := list(context.Background(), o.Target); err != nil {
		return fmt.Errorf("nothing was created: %w", err)
	}
	if err := o.writeReport(nil, errors.New("the tests did not end")); err != nil {
		return fmt.Errorf("nothing was created: %w; name another file with -report", err)
	}

	fmt.Printf("If this is killed, delete what it leaves with:\n  make test-cloud ARGS=\"%s -region %s -clean %s\"\n", cloud, o.Region, o.Prefix)
	// A closed pipe or terminal must not end the program before its clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	results, err := runTests(interrupted, o)
	stop()
	// The report comes first, as the clean-up can take minutes and may be cut short.
	err = errors.Join(err, o.writeReport(results, err))
	fmt.Printf("The report is in %s.\nDeleting the functions.\n", o.report)
	if cleanErr := clean(o.Target); cleanErr != nil {
		err = errors.Join(err, cleanErr)
		return errors.Join(err, o.writeReport(results, err))
	}
	return err
}

func agreed() bool {
	fmt.Print("Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer means no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func runTests(ctx context.Context, o options) ([]result, error) {
	target, err := json.Marshal(o.Target)
	if err != nil {
		return nil, err
	}
	// Four at a time stays inside the clouds' quotas for builds and control calls.
	tests := exec.CommandContext(ctx, "go", "test", "-json", "-count=1", "-p=1", "-parallel=4", "-timeout=3h",
		"-run=OnARealCloud", "-skip="+o.skip, "github.com/fnwatch/fnwatch/deployer", "github.com/fnwatch/fnwatch/e2e")
	tests.Env, tests.Stderr = append(os.Environ(), cloudtest.Variable+"="+string(target)), os.Stderr
	events, stdout := io.Pipe()
	tests.Stdout = stdout
	// The group ends the test programs too, so that none creates a function after the clean-up.
	go func() { stdout.CloseWithError(proc.Run(tests)) }()
	results, err := collect(events)
	switch {
	case ctx.Err() != nil:
		err = errors.New("the tests were interrupted")
	case err != nil:
		err = fmt.Errorf("the tests did not pass: %w", err)
	case len(results) == 0:
		err = errors.New("no test ran; narrow -skip")
	}
	return results, err
}
