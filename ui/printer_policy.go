package ui

// PolicyStatement allows AWS actions on resources.
type PolicyStatement struct {
	Actions   []string `json:"Action"`
	Resources []string `json:"Resource"`
	// Condition maps an operator to the keys and values that it compares.
	Condition map[string]map[string]string `json:"Condition,omitempty"`
}

// awsPolicy is what `aws iam create-policy --policy-document` reads.
type awsPolicy struct {
	Version   string
	Statement []awsStatement
}

type awsStatement struct {
	Effect string
	PolicyStatement
}

// gcpRole is what `gcloud iam roles create --file` reads.
type gcpRole struct {
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Stage       string   `json:"stage"`
	Permissions []string `json:"includedPermissions"`
}

// Policy prints rights as JSON: the document that the cloud's own tool reads or,
// when there are two clouds, both documents under "aws" and "gcp".
func (p *Printer) Policy(aws []PolicyStatement, gcpPermissions []string) {
	defer p.finish()()
	policy := awsPolicy{Version: "2012-10-17", Statement: []awsStatement{}}
	for _, statement := range aws {
		policy.Statement = append(policy.Statement, awsStatement{"Allow", statement})
	}
	role := gcpRole{"fnwatch", "Deploy functions with fnwatch", "GA", gcpPermissions}

	switch {
	case len(gcpPermissions) == 0:
		p.printJSON(policy, indented)
	case len(aws) == 0:
		p.printJSON(role, indented)
	default:
		p.printJSON(struct {
			AWS awsPolicy `json:"aws"`
			GCP gcpRole   `json:"gcp"`
		}{policy, role}, indented)
	}
}
